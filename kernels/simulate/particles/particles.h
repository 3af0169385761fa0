// Particles that emitters make, forces move and walls turn back. They do not meet each other.
//
// They stay in the order of their making. The dead are left among them until room runs out or particles_sift
// is called, which changes no result.
#pragma once

#include "kernels/simulate/pace.h"
#include "kernels/simulate/particles/lives.h"
#include "kernels/simulate/particles/moving.h"

typedef struct Particles {
    const Emitter *emitters;
    uint32_t emitter_count;
    uint64_t seed;
    Forces forces;
    Walls walls; // its top level may be all zeros
    double time;

    uint32_t count, capacity;
    ParticleSet set, spare;
    DeviceU32 alive, places;
    bool sifts; // in the step that is under way
} Particles;

enum { BYTES_PER_PARTICLE = 2 * (2 * sizeof(DVec3) + 2 * sizeof(double) + sizeof(uint32_t)) };

// The most that the emitters have alive, of those that they make within this time.
double particles_emitted_within(const Particles *particles, double duration);

// `capacity` must hold all that are ever alive together, and those that one step makes.
void particles_allocate(Particles *particles, Stream *stream, Arena *arena);

// `strength` is the root mean square of the acceleration, and `scale` the longest wavelength.
void particles_set_turbulence(Particles *particles, Stream *stream, Arena *arena, double strength,
                              double scale);

// Starts from `count` rows; see ParticleTaking. ERROR_INVALID for one that is not finite.
bool particles_start(Particles *particles, Stream *stream, Pace *pace, ParticleSet given, uint32_t count,
                     double lifetime, Error *error);

// The walls' meter is the caller's to set, in each slice.
void particles_advance(Particles *particles, Stream *stream, Pace *pace, double dt, Watch watch);

// Leaves only the living.
void particles_sift(Particles *particles, Stream *stream, Pace *pace);
