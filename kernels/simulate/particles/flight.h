// Particles, and how they move when nothing is in the way.
#pragma once

#include "kernels/maths/float32.h"
#include "kernels/maths/transcendental.h"
#include "kernels/simulate/watch.h"

// One is alive while its age is under its lifetime. One whose age is negative has yet to set off.
typedef struct ParticleSet {
    DeviceDVec3 positions, velocities;
    DeviceF64 ages, lifetimes;
} ParticleSet;

// Turbulence is a sum of waves that each push across their own direction, so it has no divergence: Kraichnan,
// "Diffusion by a random velocity field" (1970).
typedef struct Eddy {
    DVec3 wave; // turns for each unit of length
    double phase, frequency;
    DVec3 push;
} Eddy;

DEVICE_POINTER(DeviceEddies, Eddy);

enum { EDDY_COUNT = 24 };

typedef struct Forces {
    DVec3 gravity;
    double drag;
    DeviceEddies eddies; // or NULL
} Forces;

// All but the drag.
PORTABLE DVec3 forces_at(const Forces *forces, DVec3 position, double time) {
    DVec3 sum = forces->gravity;
    for (uint32_t index = 0; forces->eddies.at && index < EDDY_COUNT; index++) {
        const Eddy *eddy = &forces->eddies.at[index];
        const double turns = dvec3_dot(eddy->wave, position) + fma(eddy->frequency, time, eddy->phase);
        sum = dvec3_add_scaled(sum, eddy->push,
                               sincos_turns(clamp_f32((float)(turns - floor(turns)), 0, 1)).sin);
    }
    return sum;
}

typedef struct Flight {
    DVec3 move, velocity; // how far it goes, and how fast it then is
} Flight;

// Exact for a constant acceleration under linear drag, however long the time.
PORTABLE Flight fly(DVec3 velocity, DVec3 acceleration, double drag, double time) {
    // With z = drag * time: first = (1 - exp(-z)) / z, and second = (1 - first) / z.
    const double z = drag * time;
    double first, second = 1, kept;
    if (z < 0.5) {
        for (int term = 14; term >= 3; term--) {
            second = fma(second * z, -1.0 / term, 1.0);
        }
        second /= 2;
        first = fma(-z, second, 1.0);
        kept = fma(-z, first, 1.0);
    } else {
        kept = exp_f64(-min_f64(z, 700));
        first = (1 - kept) / z;
        second = (1 - first) / z;
    }
    const Flight flight = {
        dvec3_add_scaled(dvec3_scale(velocity, first * time), acceleration, second * time * time),
        dvec3_add_scaled(dvec3_scale(velocity, kept), acceleration, first * time)};
    return flight;
}
