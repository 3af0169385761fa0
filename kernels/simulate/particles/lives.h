// How particles come and go.
#pragma once

#include "kernels/simulate/chance.h"
#include "kernels/simulate/particles/flight.h"

typedef struct Emitter {
    DVec3 position, velocity;
    double spread, size; // the radii of the balls in which velocities and positions are scattered
    double rate, lifetime;
} Emitter;

typedef struct ParticleEmitting {
    ParticleSet set;
    uint32_t first;
    Emitter emitter;
    uint64_t seed, number; // of the first among all that the emitter ever makes
    double time;           // at the start of the step
} ParticleEmitting;

// Particle n sets off at the time (n + 1/2) / rate.
PORTABLE void particles_emit(const ParticleEmitting *args, uint32_t index) {
    const Emitter *emitter = &args->emitter;
    const uint32_t particle = args->first + index;
    const uint64_t number = args->number + index, stream = random_bits(args->seed, number);
    args->set.positions.at[particle] = dvec3_add(emitter->position, draw_in_ball(stream, 0, emitter->size));
    args->set.velocities.at[particle] =
        dvec3_add(emitter->velocity, draw_in_ball(stream, 3, emitter->spread));
    args->set.ages.at[particle] = args->time - ((double)number + 0.5) / emitter->rate;
    args->set.lifetimes.at[particle] = emitter->lifetime;
}

typedef struct ParticleTaking {
    ParticleSet given, set; // all but the given positions may be NULL
    uint32_t first;
    double lifetime, farthest;
    DeviceU32 first_bad;
} ParticleTaking;

// A row that is all NaN is the padding of a frame, and is left out. A lifetime of NaN was infinite in JSON.
PORTABLE void particles_take(const ParticleTaking *args, uint32_t index) {
    const uint32_t particle = args->first + index;
    const ParticleSet *given = &args->given;
    const DVec3 position = given->positions.at[particle];
    const DVec3 velocity = given->velocities.at ? given->velocities.at[particle] : dvec3(0, 0, 0);
    const double age = given->ages.at ? given->ages.at[particle] : 0;
    const double lifetime = given->lifetimes.at ? given->lifetimes.at[particle] : args->lifetime;
    const bool padding = position.x != position.x && position.y != position.y && position.z != position.z;
    const double size = sqrt(dvec3_dot(position, position) + dvec3_dot(velocity, velocity) + age * age);
    if (!padding && !(size < args->farthest)) {
        atomic_min_u32(args->first_bad.at, particle);
    }
    args->set.positions.at[particle] = position;
    args->set.velocities.at[particle] = velocity;
    args->set.ages.at[particle] = padding ? INFINITY : age;
    args->set.lifetimes.at[particle] = min_f64(lifetime, INFINITY);
}

typedef struct ParticleSifting {
    ParticleSet set, kept;
    uint32_t first;
    DeviceU32 alive, places;
} ParticleSifting;

PORTABLE void particles_mark(const ParticleSifting *args, uint32_t index) {
    const uint32_t particle = args->first + index;
    args->alive.at[particle] = args->set.ages.at[particle] < args->set.lifetimes.at[particle];
}

PORTABLE void particles_keep(const ParticleSifting *args, uint32_t index) {
    const uint32_t particle = args->first + index, place = args->places.at[particle];
    if (args->alive.at[particle]) {
        args->kept.positions.at[place] = args->set.positions.at[particle];
        args->kept.velocities.at[place] = args->set.velocities.at[particle];
        args->kept.ages.at[place] = args->set.ages.at[particle];
        args->kept.lifetimes.at[place] = args->set.lifetimes.at[particle];
    }
}
