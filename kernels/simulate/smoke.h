// Turns particles into a volume that can be drawn as smoke.
#pragma once

#include "kernels/arrays/device_array.h"
#include "kernels/simulate/pace.h"
#include "kernels/simulate/smoke_kernels.h"

enum {
    USUAL_SMOKE_SIDE = 96,
    MOST_SMOKE_SIDE = 320,
    SMOKE_BYTES_PER_SAMPLE = sizeof(uint64_t) + sizeof(float)
};

typedef struct Smoke {
    Puffing puffing;
    DeviceArray volume; // the extinction for each unit of length, with its affine
} Smoke;

// For particles that lie mostly within `bounds`. `radius` is a puff's, or NaN.
Smoke smoke_allocate(Stream *stream, Arena *arena, DBox bounds, double radius);

// `cross_section` is the area that a new particle blocks. It falls to 0 over its life.
void smoke_fill(const Smoke *smoke, Stream *stream, Pace *pace, ParticleSet set, uint32_t count,
                double cross_section);
