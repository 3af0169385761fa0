// A point cloud on its way into a tree.
//
// Clustering takes some 200 bytes for each item, which is too much for a cloud. So the points are sorted
// along a Morton curve, and each run of three becomes one item with a slot to itself. Afterwards each such
// slot is marked as holding three leaves, so a walk meets points one at a time, as it does triangles.
#pragma once

#include "kernels/bvh/morton.h"
#include "kernels/bvh/tree.h"

enum {
    SPACING_SAMPLES = 4096,
    SPACING_WINDOW = 12, // places on each side along the curve, among which neighbours are sought
};

typedef struct PointPacking {
    DeviceVec3 positions;
    uint32_t count;
    Vec3 corner;
    double cells_per_unit;
    DeviceU64 keys;
    DeviceU32 order;    // the points' numbers
    DeviceU32 spacings; // the bits of floats
    float radius;
    DeviceBoxes boxes;    // by run
    DeviceU32 leaf_items; // runs
    DeviceLeaves leaves;
    DeviceNodes nodes;
} PointPacking;

PORTABLE void tree_key_points(const PointPacking *args, uint32_t point) {
    const DVec3 offset = dvec3_sub(vec3_widen(args->positions.at[point]), vec3_widen(args->corner));
    uint64_t key = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double cell = clamp_f64(dvec3_axis(offset, axis) * args->cells_per_unit, 0, 0x1FFFFF);
        key = key << 1 | morton_spread((uint32_t)cell);
    }
    args->keys.at[point] = key;
    args->order.at[point] = point;
}

// The distance from a point to about its third nearest neighbour, or infinity. The nearest two may lie on its
// own scan line, and copies of it do not count.
PORTABLE void tree_space_points(const PointPacking *args, uint32_t sample) {
    const uint32_t place = (uint32_t)((uint64_t)sample * args->count / SPACING_SAMPLES);
    const DVec3 own = vec3_widen(args->positions.at[args->order.at[place]]);
    float first = INFINITY, second = INFINITY, third = INFINITY;
    for (uint32_t other = place - min_u32(place, SPACING_WINDOW);
         other <= place + SPACING_WINDOW && other < args->count; other++) {
        const float gap =
            (float)dvec3_length(dvec3_sub(vec3_widen(args->positions.at[args->order.at[other]]), own));
        if (gap > 0) {
            third = min_f32(third, max_f32(second, gap));
            second = min_f32(second, max_f32(first, gap));
            first = min_f32(first, gap);
        }
    }
    args->spacings.at[sample] = bits_of_f32(third);
}

// The last run is filled up with copies of the last point.
PORTABLE PointLeaf point_of_run(const PointPacking *args, uint32_t run, uint32_t member) {
    const uint32_t place = SLOT_LEAVES * run + member,
                   number = args->order.at[min_u32(place, args->count - 1)];
    const PointLeaf leaf = {args->positions.at[number], place < args->count ? number : NO_POINT};
    return leaf;
}

PORTABLE void tree_box_points(const PointPacking *args, uint32_t run) {
    Box box = box_empty();
    for (uint32_t member = 0; member < SLOT_LEAVES; member++) {
        box = box_with_point(box, point_of_run(args, run, member).centre);
    }
    const float margin = fmaf(0x1p-22F, box_reach(box) + args->radius, args->radius);
    const Vec3 margins = {margin, margin, margin};
    const Box grown = {vec3_sub(box.min, margins), vec3_add(box.max, margins)};
    args->boxes.at[run] = grown;
}

PORTABLE void tree_pack_points(const PointPacking *args, uint32_t leaf) {
    ((PointLeaf *)args->leaves.at)[leaf] =
        point_of_run(args, args->leaf_items.at[leaf / SLOT_LEAVES], leaf % SLOT_LEAVES);
}

PORTABLE void tree_open_runs(const PointPacking *args, uint32_t index) {
    Node *node = &args->nodes.at[index];
    node->contents |= (node->contents & ~(uint32_t)NODE_INNER_BITS) * ((1U << SLOT_LEAVES) - 1);
    node->first_leaf *= SLOT_LEAVES;
}
