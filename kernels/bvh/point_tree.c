#include "kernels/bvh/point_tree.h"

#include "kernels/bvh/hierarchy.h"
#include "kernels/bvh/list.h"

// Of the spacing: just enough to close the gaps of a square grid.
static const float RADIUS_IN_SPACINGS = 0.72F;
// Of the cloud's longest side, so that a few points still look like points.
static const float LARGEST_USUAL_RADIUS = 0.02F;

static void sort_points(Stream *stream, PointPacking *packing) {
    SCRATCH_NEW(stream, packing->order, packing->count);
    const ScratchMark mark = stream_mark(stream);
    PointPacking unsorted = *packing;
    DeviceU64 sorted_keys;
    SCRATCH_NEW(stream, unsorted.keys, packing->count);
    SCRATCH_NEW(stream, unsorted.order, packing->count);
    SCRATCH_NEW(stream, sorted_keys, packing->count);
    launch_tree_key_points(stream, packing->count, &unsorted);
    stream_sort_u64(stream, unsorted.keys, unsorted.order, sorted_keys, packing->order, packing->count,
                    KEY_BITS);
    stream_release(stream, mark);
}

// From the median of the spacings.
static float usual_radius(Stream *stream, PointPacking packing, float side) {
    DeviceU32 sorted;
    SCRATCH_NEW(stream, packing.spacings, SPACING_SAMPLES);
    SCRATCH_NEW(stream, sorted, SPACING_SAMPLES);
    launch_tree_space_points(stream, SPACING_SAMPLES, &packing);
    stream_sort_u32(stream, packing.spacings, NO_VALUES, sorted, NO_VALUES, SPACING_SAMPLES, 32);
    const float spacing = f32_of_bits(stream_read_u32(stream, sorted, SPACING_SAMPLES / 2));
    const float radius = min_f32(RADIUS_IN_SPACINGS * spacing, LARGEST_USUAL_RADIUS * side);
    return side > 0 ? max_f32(radius, (float)SMALLEST_RADIUS) : 1;
}

bool point_tree_build(Stream *stream, Arena *arena, const DeviceMesh *cloud, Tree *tree, Error *error) {
    const Box bounds = cloud->host->bounds;
    const float side = vec3_largest(vec3_sub(bounds.max, bounds.min));
    PointPacking packing = {.positions = cloud->positions,
                            .count = cloud->host->vertex_count,
                            .corner = bounds.min,
                            .cells_per_unit = side > 0 ? 0x1p21 / side : 0};
    const uint32_t runs = point_leaf_count(packing.count) / SLOT_LEAVES;
    sort_points(stream, &packing);
    packing.radius = cloud->radius > 0 ? cloud->radius : usual_radius(stream, packing, side);

    SCRATCH_NEW(stream, packing.leaf_items, runs);
    const ScratchMark mark = stream_mark(stream);
    SCRATCH_NEW(stream, packing.boxes, runs);
    launch_tree_box_points(stream, runs, &packing);
    const HierarchySource source = {
        .boxes = packing.boxes, .count = runs, .bounds = bounds, .group_count = 1, .slot_leaves = 1};
    Hierarchy hierarchy;
    hierarchy_build(stream, arena, &source, packing.leaf_items, &hierarchy, error);
    stream_release(stream, mark);

    packing.nodes = hierarchy.nodes;
    ARENA_NEW(stream, arena, packing.leaves, runs);
    launch_tree_pack_points(stream, SLOT_LEAVES * runs, &packing);
    launch_tree_open_runs(stream, hierarchy.node_count, &packing);
    *tree = (Tree){.nodes = hierarchy.nodes,
                   .leaves = packing.leaves,
                   .root_bounds = hierarchy.root_bounds,
                   .node_count = hierarchy.node_count,
                   .leaf_count = SLOT_LEAVES * runs,
                   .root_count = 1,
                   .radius = packing.radius};
    return stream_ok(stream, error);
}
