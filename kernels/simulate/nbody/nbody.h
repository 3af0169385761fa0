// Bodies that all attract each other, with Plummer's softening.
#pragma once

#include "kernels/simulate/nbody/starts.h"
#include "kernels/simulate/pace.h"

typedef struct Nbody {
    BodyState state;
    double gravity, softening;
    DeviceU8 sources;
    DeviceF64 energies; // each body's share
} Nbody;

// The device memory that it takes. Its `count` and `wide` have been set.
size_t nbody_estimate(const Nbody *nbody);

// The state is left uninitialised.
void nbody_allocate(Nbody *nbody, Stream *stream, Arena *arena);

void nbody_start(const Nbody *nbody, Stream *stream, Pace *pace, BodyStart start, uint64_t seed);
void nbody_step(const Nbody *nbody, Stream *stream, Pace *pace, double dt, Watch watch);

// Fills `energies`, which costs as much as a step.
void nbody_measure(const Nbody *nbody, Stream *stream, Pace *pace);
