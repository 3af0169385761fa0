// Picks among many items in proportion to their weights. The weights are rounded to integers, whose running
// sum is the same in any order.
#pragma once

#include "kernels/device/stream.h"

typedef struct Distribution {
    DeviceU64 sums; // of the weights before each item, and then of all
    uint32_t count;
    uint64_t total; // 0 if nothing can be picked
} Distribution;

typedef struct Pick {
    uint32_t item;
    float rest; // the random number, made uniform again
} Pick;

// Picks one of `count` runs of `stride` items, from item `first` on. Their weights must not all be 0.
PORTABLE Pick distribution_pick(const Distribution *distribution, uint32_t first, uint32_t count,
                                uint32_t stride, float random) {
    const uint64_t *sums = distribution->sums.at + first;
    const uint64_t span = sums[(size_t)count * stride] - sums[0];
    const uint64_t target = sums[0] + min_u64((uint64_t)((double)random * (double)span), span - 1);
    uint32_t low = 0;
    for (uint32_t high = count; high - low > 1;) {
        const uint32_t middle = low + (high - low) / 2;
        const bool reached = sums[(size_t)middle * stride] <= target;
        low = reached ? middle : low;
        high = reached ? high : middle;
    }
    const uint64_t start = sums[(size_t)low * stride], end = sums[(size_t)(low + 1) * stride];
    const Pick pick = {low, min_f32(((float)(target - start) + 0.5F) / (float)(end - start), 0.9999F)};
    return pick;
}

PORTABLE float distribution_chance(const Distribution *distribution, uint32_t item) {
    return (float)(distribution->sums.at[item + 1] - distribution->sums.at[item]) /
           (float)distribution->total;
}

typedef struct Rounding {
    DeviceF32 weights;
    DeviceU32 largest; // the bits of a float
    DeviceU32 rounded;
} Rounding;

#define LARGEST_ROUNDED 0x1p31F

PORTABLE void find_largest_weight(const Rounding *args, uint32_t item) {
    atomic_max_u32(args->largest.at, bits_of_f32(args->weights.at[item]));
}

PORTABLE void round_weights(const Rounding *args, uint32_t item) {
    const float weight = args->weights.at[item];
    args->rounded.at[item] =
        weight > 0 ? (uint32_t)(weight / f32_of_bits(*args->largest.at) * LARGEST_ROUNDED) : 0;
}

BEGIN_C

// The weights are finite, and not negative. Gives their sum. It waits for the stream.
double distribution_build(Stream *stream, Arena *arena, DeviceF32 weights, uint32_t count,
                          Distribution *distribution);

END_C
