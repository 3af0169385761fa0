// Finds the space that a transfer function leaves empty, and how far what it shows reaches.
#pragma once

#include "kernels/geometry/camera.h"
#include "kernels/render/volume/medium.h"

enum { MOST_CLEARANCE = 12 };

typedef struct BlockMarking {
    Bricks bricks;
    DeviceValueRanges visible; // the samples that have an extinction, in rising order
    uint32_t visible_count;
    DeviceU8 clearances;
} BlockMarking;

PORTABLE void mark_empty_blocks(const BlockMarking *args, uint32_t block) {
    const ValueRange range = args->bricks.ranges.at[block];
    uint32_t next = 0;
    while (next < args->visible_count && args->visible.at[next].high < range.low) {
        next++;
    }
    const bool shows = next < args->visible_count && args->visible.at[next].low <= range.high;
    args->clearances.at[block] = shows ? 0 : MOST_CLEARANCE;
}

// Done along each axis in turn, it turns those marks into clearances.
typedef struct ClearanceSpreading {
    DeviceU8 from, to;
    uint32_t stride, count; // of the blocks along the axis
} ClearanceSpreading;

PORTABLE void spread_clearances(const ClearanceSpreading *args, uint32_t block) {
    const uint32_t place = block / args->stride % args->count;
    uint32_t least = args->from.at[block];
    for (uint32_t away = 1; away < least; away++) {
        const uint32_t before = away <= place ? args->from.at[block - away * args->stride] : least;
        const uint32_t after =
            place + away < args->count ? args->from.at[block + away * args->stride] : least;
        least = min_u32(least, max_u32(away, min_u32(before, after)));
    }
    args->to.at[block] = (uint8_t)least;
}

// Of a box in index space.
PORTABLE void reach_include_cells(Reach *reach, const ReachProbe *probe, const Transform *to_world, Vec3 low,
                                  Vec3 high) {
    for (int corner = 0; corner < 8; corner++) {
        const DVec3 point = {corner & 1 ? high.x : low.x, corner & 2 ? high.y : low.y,
                             corner & 4 ? high.z : low.z};
        reach_include(reach, probe, transform_point(to_world, point));
    }
}

typedef struct VolumeReaching {
    Medium medium;
    Transform to_world;
    ReachProbe probe;
    DeviceU32 keys; // of the greatest reach on each side
} VolumeReaching;

// An index for each line of blocks along k. The reach is convex, so only a line's two ends count.
PORTABLE void measure_volume_reach(const VolumeReaching *args, uint32_t line) {
    const Bricks *bricks = &args->medium.bricks;
    const uint8_t *clearances = &args->medium.clearances.at[(size_t)line * bricks->blocks.k];
    Index3 first = index3_of(bricks->blocks, line * bricks->blocks.k);
    Index3 end = {first.i + 1, first.j + 1, bricks->blocks.k};
    while (first.k < end.k && clearances[first.k] > 0) {
        first.k++;
    }
    while (first.k < end.k && clearances[end.k - 1] > 0) {
        end.k--;
    }
    if (first.k == end.k) {
        return;
    }
    Reach reach = reach_of_nothing();
    reach_include_cells(&reach, &args->probe, &args->to_world, vec3_scale(index3_point(first), BLOCK_CELLS),
                        bricks_clamp(bricks, vec3_scale(index3_point(end), BLOCK_CELLS)));
    for (int side = 0; side < REACH_COUNT; side++) {
        atomic_max_u32(&args->keys.at[side], key_of_f32((float)reach.sides[side]));
    }
}
