// The pull of all bodies on each, which is nearly all of the work.
//
// The sources are cut into segments whose length depends only on their number. An item sums one segment in
// order for a few bodies, side by side so that a CPU can use its vectors, and the segments' sums are added in
// order afterwards. So the bytes do not depend on how the items are shared out.
#pragma once

#include "kernels/device/memory.h"

enum { PULL_LANES = 8, PULL_TILE = 128, MOST_SEGMENTS = 64 };

// `strength` is G times the mass.
typedef struct Source32 {
    ALIGNED(16) float x;
    float y, z, strength;
} Source32;

typedef struct Source64 {
    ALIGNED(16) double x;
    double y, z, strength;
} Source64;

DEVICE_POINTER(DeviceSources32, Source32);
DEVICE_POINTER(DeviceSources64, Source64);

typedef struct Pulling {
    // One is NULL.
    DeviceSources32 narrow;
    DeviceSources64 wide;
    uint32_t source_count, segment_length, segment_count; // the length is in whole tiles
    uint32_t first, count;                                // the bodies that are pulled
    double softening_square;
    bool potential;   // the sums are of strength / distance, in x, instead of accelerations
    DeviceDVec3 sums; // segment by segment, `count` in each
} Pulling;

// 1 / sqrt(square) is root * ROOT_SCALE / sqrt(1 - rest * ROOT_SCALE^2). The root is a guess from the bits,
// improved to 1 part in 1,500 by one Newton step with Kadlec's constants. The callers expand the last factor
// to second order in the rest, which leaves only rounding, and is cheaper than two more steps.
typedef struct RoughRoot {
    float root, root_square, rest;
} RoughRoot;

#define ROOT_TARGET 2.01796484F // 1 / ROOT_SCALE^2
#define ROOT_SCALE 0.7039522517956617
#define ROOT_SCALE_2 (1 / (double)ROOT_TARGET)

PORTABLE RoughRoot rough_root(float square) {
    const float guess = f32_of_bits(0x5F1FFFF9 - (bits_of_f32(square) >> 1));
    const float root = guess * fmaf(-square, guess * guess, 2.38924456F), root_square = root * root;
    const RoughRoot rough = {root, root_square, fmaf(-square, root_square, ROOT_TARGET)};
    return rough;
}

// strength / square^(3/2)
PORTABLE float pull_weight(float strength, float square) {
    const RoughRoot rough = rough_root(square);
    const double scale = ROOT_SCALE * ROOT_SCALE_2;
    const float series = fmaf(fmaf(rough.rest, (float)(1.875 * scale * ROOT_SCALE_2 * ROOT_SCALE_2),
                                   (float)(1.5 * scale * ROOT_SCALE_2)),
                              rough.rest, (float)scale);
    return strength * rough.root * rough.root_square * series;
}

// strength / square^(1/2)
PORTABLE float potential_weight(float strength, float square) {
    const RoughRoot rough = rough_root(square);
    const float series = fmaf(fmaf(rough.rest, (float)(0.375 * ROOT_SCALE * ROOT_SCALE_2 * ROOT_SCALE_2),
                                   (float)(0.5 * ROOT_SCALE * ROOT_SCALE_2)),
                              rough.rest, (float)ROOT_SCALE);
    return strength * rough.root * series;
}

// Adds one source to one body's sum. A body does not pull itself.
PORTABLE Vec3 pulled_f32(Vec3 sum, Vec3 body, Source32 source, float softening_square, bool itself,
                         bool potential) {
    const Vec3 to = vec3(source.x - body.x, source.y - body.y, source.z - body.z);
    const float square = fmaf(to.z, to.z, fmaf(to.y, to.y, fmaf(to.x, to.x, softening_square)));
    const float any =
        potential ? potential_weight(source.strength, square) : pull_weight(source.strength, square);
    const float weight = f32_of_bits(bits_of_f32(any) & (itself ? 0 : UINT32_MAX));
    return potential ? vec3(sum.x + weight, 0, 0) : vec3_add_scaled(sum, to, weight);
}

PORTABLE DVec3 pulled_f64(DVec3 sum, DVec3 body, Source64 source, double softening_square, bool itself,
                          bool potential) {
    const DVec3 to = dvec3(source.x - body.x, source.y - body.y, source.z - body.z);
    const double square = fma(to.z, to.z, fma(to.y, to.y, fma(to.x, to.x, softening_square)));
    const double any = source.strength / (sqrt(square) * (potential ? 1 : square));
    const double weight = f64_of_bits(bits_of_f64(any) & (itself ? 0 : UINT64_MAX));
    return dvec3_add_scaled(sum, potential ? dvec3(1, 0, 0) : to, weight);
}

typedef struct PullItem {
    uint32_t segment, begin, end; // of the sources
    uint32_t offset;              // of its first body, among those that are pulled
} PullItem;

PORTABLE uint32_t pull_item_count(const Pulling *args) {
    return (uint32_t)divide_up(args->count, PULL_LANES) * args->segment_count;
}

PORTABLE PullItem pull_item(const Pulling *args, uint32_t index) {
    const uint32_t groups = (args->count + PULL_LANES - 1) / PULL_LANES, segment = index / groups;
    const uint32_t begin = segment * args->segment_length;
    const PullItem item = {segment, begin, min_u32(begin + args->segment_length, args->source_count),
                           index % groups * PULL_LANES};
    return item;
}

// The same loops for both types, with a component in each array.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define PULL_LANES_OF(Real, Vector, sources, pulled, potential)                                       \
    const PullItem item = pull_item(args, index);                                                     \
    const uint32_t first = args->first + item.offset;                                                 \
    Real x[PULL_LANES], y[PULL_LANES], z[PULL_LANES];                                                 \
    Real sum_x[PULL_LANES] = {0}, sum_y[PULL_LANES] = {0}, sum_z[PULL_LANES] = {0};                   \
    for (uint32_t lane = 0; lane < PULL_LANES; lane++) {                                              \
        const uint32_t body = min_u32(first + lane, args->source_count - 1);                          \
        x[lane] = sources.at[body].x, y[lane] = sources.at[body].y, z[lane] = sources.at[body].z;     \
    }                                                                                                 \
    for (uint32_t source = item.begin; source < item.end; source++) {                                 \
        for (uint32_t lane = 0; lane < PULL_LANES; lane++) {                                          \
            const Vector before = {sum_x[lane], sum_y[lane], sum_z[lane]},                            \
                         body = {x[lane], y[lane], z[lane]};                                          \
            const Vector sum = pulled(before, body, sources.at[source], (Real)args->softening_square, \
                                      source - first == lane, potential);                             \
            sum_x[lane] = sum.x, sum_y[lane] = sum.y, sum_z[lane] = sum.z;                            \
        }                                                                                             \
    }                                                                                                 \
    for (uint32_t lane = 0; lane < PULL_LANES; lane++) {                                              \
        if (item.offset + lane < args->count) {                                                       \
            args->sums.at[(size_t)item.segment * args->count + item.offset + lane] =                  \
                dvec3(sum_x[lane], sum_y[lane], sum_z[lane]);                                         \
        }                                                                                             \
    }
// NOLINTEND(bugprone-macro-parentheses)

// A call that is left in the loop over lanes makes it fifty times slower.
#ifdef __CUDACC__
#define FLATTEN
#else
#define FLATTEN __attribute__((flatten))
#endif

PORTABLE FLATTEN void nbody_pull_f32(const Pulling *args, uint32_t index) {
    if (args->potential) {
        PULL_LANES_OF(float, Vec3, args->narrow, pulled_f32, true)
    } else {
        PULL_LANES_OF(float, Vec3, args->narrow, pulled_f32, false)
    }
}

PORTABLE FLATTEN void nbody_pull_f64(const Pulling *args, uint32_t index) {
    if (args->potential) {
        PULL_LANES_OF(double, DVec3, args->wide, pulled_f64, true)
    } else {
        PULL_LANES_OF(double, DVec3, args->wide, pulled_f64, false)
    }
}
