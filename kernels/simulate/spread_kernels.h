#pragma once

#include "kernels/device/memory.h"

typedef struct Picking {
    DeviceU8 points; // rows of three
    bool wide;       // they are float64
    uint32_t count, picks;
    DeviceDVec3 picked;
} Picking;

// One from each of `picks` equal runs, at a place that follows no pattern in the points' order.
PORTABLE void pick_points(const Picking *args, uint32_t index) {
    const uint64_t first = (uint64_t)index * args->count / args->picks;
    const uint64_t end = (uint64_t)(index + 1) * args->count / args->picks;
    const uint64_t point = first + random_bits(0, index) % (end - first);
    args->picked.at[index] = args->wide ? ((const DVec3 *)args->points.at)[point]
                                        : vec3_widen(((const Vec3 *)args->points.at)[point]);
}
