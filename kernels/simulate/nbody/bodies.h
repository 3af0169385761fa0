// What is done once for each body. The step is leapfrog in the order drift, kick, drift, which is symplectic
// and of second order, and carries nothing but positions and velocities from one step to the next.
#pragma once

#include "kernels/simulate/nbody/pull.h"
#include "kernels/simulate/watch.h"

typedef struct BodyState {
    uint32_t count;
    bool wide; // the arrays are float64, and else float32
    DeviceU8 positions, velocities, masses;
} BodyState;

PORTABLE DVec3 body_vector(const BodyState *state, DeviceU8 vectors, uint32_t body) {
    return state->wide ? ((const DVec3 *)vectors.at)[body] : vec3_widen(((const Vec3 *)vectors.at)[body]);
}

// Gives its size as it was stored.
PORTABLE double body_set_vector(const BodyState *state, DeviceU8 vectors, uint32_t body, DVec3 value) {
    if (state->wide) {
        ((DVec3 *)vectors.at)[body] = value;
    } else {
        ((Vec3 *)vectors.at)[body] = dvec3_narrow(value);
        value = vec3_widen(dvec3_narrow(value));
    }
    return fabs(value.x) + fabs(value.y) + fabs(value.z);
}

PORTABLE double body_mass(const BodyState *state, uint32_t body) {
    return state->wide ? ((const double *)state->masses.at)[body] : ((const float *)state->masses.at)[body];
}

typedef struct BodyStepping {
    BodyState state;
    Pulling pulling; // its `first` is that of the launch
    double gravity, dt;
    Watch watch;
    DeviceF64 energies;
} BodyStepping;

PORTABLE void nbody_drift(const BodyStepping *args, uint32_t index) {
    const BodyState *state = &args->state;
    const uint32_t body = args->pulling.first + index;
    const DVec3 at = dvec3_add_scaled(body_vector(state, state->positions, body),
                                      body_vector(state, state->velocities, body), args->dt / 2);
    const double strength = args->gravity * body_mass(state, body);
    if (state->wide) {
        const Source64 source = {at.x, at.y, at.z, strength};
        args->pulling.wide.at[body] = source;
    } else {
        const Source32 source = {(float)at.x, (float)at.y, (float)at.z, (float)strength};
        args->pulling.narrow.at[body] = source;
    }
}

PORTABLE DVec3 total_pull(const Pulling *pulling, uint32_t index) {
    DVec3 sum = dvec3(0, 0, 0);
    for (uint32_t segment = 0; segment < pulling->segment_count; segment++) {
        sum = dvec3_add(sum, pulling->sums.at[(size_t)segment * pulling->count + index]);
    }
    return sum;
}

// Both drifts are applied at once, so that float32 rounds a position once in a step.
PORTABLE void nbody_kick(const BodyStepping *args, uint32_t index) {
    const BodyState *state = &args->state;
    const uint32_t body = args->pulling.first + index;
    const DVec3 before = body_vector(state, state->velocities, body);
    const DVec3 after = dvec3_add_scaled(before, total_pull(&args->pulling, index), args->dt);
    const DVec3 moved =
        dvec3_add_scaled(body_vector(state, state->positions, body), dvec3_add(before, after), args->dt / 2);
    watch_f64(&args->watch, body_set_vector(state, state->positions, body, moved) +
                                body_set_vector(state, state->velocities, body, after));
}

// Its motion's, and half of each of its pairs'.
PORTABLE void nbody_energy(const BodyStepping *args, uint32_t index) {
    const BodyState *state = &args->state;
    const uint32_t body = args->pulling.first + index;
    const DVec3 velocity = body_vector(state, state->velocities, body);
    args->energies.at[body] =
        body_mass(state, body) * (dvec3_dot(velocity, velocity) - total_pull(&args->pulling, index).x) / 2;
}
