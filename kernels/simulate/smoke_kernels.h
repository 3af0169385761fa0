// Particles as a grid of extinction. Each spreads its cross-section over 4 x 4 x 4 samples as a cubic
// B-spline. The sums are whole numbers, so their order does not matter.
#pragma once

#include "kernels/simulate/particles/flight.h"

#define PUFF_UNIT 0x1p24F

enum { PUFF_SIDE = 4 };

typedef struct SmokeGrid {
    DVec3 origin;
    double spacing;
    uint32_t sizes[3];
} SmokeGrid;

typedef struct Puffing {
    ParticleSet set;
    SmokeGrid grid;
    uint32_t first;
    DeviceU64 sums;
    double scale; // from a sum to an extinction
    DeviceF32 extinctions;
} Puffing;

PORTABLE float puff_weight(float offset) {
    const float outer = max_f32(2 - fabsf(offset), 0), inner = max_f32(1 - fabsf(offset), 0);
    return (outer * outer * outer - 4 * inner * inner * inner) / 6;
}

// One of a puff's four layers.
PORTABLE void smoke_add(const Puffing *args, uint32_t index) {
    const SmokeGrid *grid = &args->grid;
    const uint32_t particle = args->first + index / PUFF_SIDE;
    const Vec3 at = dvec3_narrow(
        dvec3_scale(dvec3_sub(args->set.positions.at[particle], grid->origin), 1 / grid->spacing));
    if (!(at.x >= 1 && at.x < (float)grid->sizes[0] - 2 && at.y >= 1 && at.y < (float)grid->sizes[1] - 2 &&
          at.z >= 1 && at.z < (float)grid->sizes[2] - 2)) {
        return;
    }
    const float left =
        clamp_f32((float)(1 - args->set.ages.at[particle] / args->set.lifetimes.at[particle]), 0, 1);
    const uint32_t x = (uint32_t)at.x - 1 + index % PUFF_SIDE, first_y = (uint32_t)at.y - 1,
                   first_z = (uint32_t)at.z - 1;
    const float layer = PUFF_UNIT * left * left * puff_weight((float)x - at.x);
    for (uint32_t y = first_y; y < first_y + PUFF_SIDE; y++) {
        const float row = layer * puff_weight((float)y - at.y);
        for (uint32_t z = first_z; z < first_z + PUFF_SIDE; z++) {
            atomic_add_u64(&args->sums.at[(x * grid->sizes[1] + y) * grid->sizes[2] + z],
                           (uint32_t)(row * puff_weight((float)z - at.z)));
        }
    }
}

PORTABLE void smoke_settle(const Puffing *args, uint32_t index) {
    const uint32_t sample = args->first + index;
    args->extinctions.at[sample] = (float)min_f64((double)args->sums.at[sample] * args->scale, 1e30);
}
