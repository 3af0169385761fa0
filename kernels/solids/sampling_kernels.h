// These kernels draw points that are uniform by area. Each triangle gets a whole-numbered weight, so the
// running sums are exact, and a point depends only on the seed and its own number.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/solids/placed.h"

typedef struct Sampling {
    Bodies bodies;
    DeviceU64 largest; // the bits of the largest triangle's size
    DeviceU32 weights;
    DeviceU64 sums; // of the weights before each triangle, and then of all

    // One slice of points. Any column may be NULL.
    uint64_t seed;
    uint32_t first;
    DeviceDVec3 point;
    DeviceVec3 normal;
    DeviceU32 triangle, instance;
} Sampling;

// Its length is twice the area.
PORTABLE DVec3 placed_normal(const PlacedTriangle *placed) {
    return dvec3_cross(dvec3_sub(placed->corners[1], placed->corners[0]),
                       dvec3_sub(placed->corners[2], placed->corners[0]));
}

PORTABLE double random_share(uint64_t seed, uint64_t counter) {
    return (double)(random_bits(seed, counter) >> 11) * 0x1p-53;
}

PORTABLE void sample_find_largest(const Sampling *args, uint32_t number) {
    const PlacedTriangle placed = placed_triangle(&args->bodies, number);
    atomic_max_u64(args->largest.at, bits_of_f64(dvec3_length(placed_normal(&placed))));
}

// Weights are rounded at random, so that many tiny triangles beside a huge one still get their share.
PORTABLE void sample_weigh(const Sampling *args, uint32_t number) {
    const PlacedTriangle placed = placed_triangle(&args->bodies, number);
    const double share =
        clamp_f64(dvec3_length(placed_normal(&placed)) / f64_of_bits(*args->largest.at), 0, 1);
    args->weights.at[number] = (uint32_t)(share * 0x1p31 + random_unit(UINT64_MAX, number));
}

PORTABLE void sample_draw(const Sampling *args, uint32_t index) {
    const uint64_t counter = 3ULL * (args->first + index), total = args->sums.at[args->bodies.triangle_count];
    const uint64_t lot = min_u64((uint64_t)(random_share(args->seed, counter) * (double)total), total - 1);
    const PlacedTriangle placed = placed_triangle(
        &args->bodies, count_below_u64(args->sums.at, args->bodies.triangle_count, lot + 1) - 1);
    if (args->point.at) {
        const double u = random_share(args->seed, counter + 1), v = random_share(args->seed, counter + 2);
        const DVec3 *at = placed.corners;
        const DVec3 along = dvec3_add_scaled(at[0], dvec3_sub(at[1], at[0]), u + v > 1 ? 1 - u : u);
        args->point.at[index] =
            dvec3_add(placed.body->to_world.offset,
                      dvec3_add_scaled(along, dvec3_sub(at[2], at[0]), u + v > 1 ? 1 - v : v));
    }
    if (args->normal.at) {
        args->normal.at[index] =
            dvec3_narrow(dvec3_scale(dvec3_unit(placed_normal(&placed)), placed.body->reversed ? -1 : 1));
    }
    if (args->triangle.at) {
        args->triangle.at[index] = placed.triangle;
    }
    if (args->instance.at) {
        args->instance.at[index] = placed.instance;
    }
}
