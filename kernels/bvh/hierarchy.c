#include "kernels/bvh/hierarchy.h"

#include "kernels/bvh/list.h"

static void sort_items(Stream *stream, const HierarchySource *source, Clustering *clustering) {
    SCRATCH_NEW(stream, clustering->keys, source->count);
    SCRATCH_NEW(stream, clustering->items, source->count);
    const ScratchMark mark = stream_mark(stream);
    const double side = vec3_largest(vec3_sub(source->bounds.max, source->bounds.min));
    Keying keying = {
        .boxes = source->boxes,
        .group_starts = source->group_starts,
        .group_count = source->group_count,
        .group_shift = clustering->group_shift,
        .corner = source->bounds.min,
        .cells_per_unit = side > 0 ? 0x1p21 / side : 0,
    };
    SCRATCH_NEW(stream, keying.keys, source->count);
    SCRATCH_NEW(stream, keying.items, source->count);
    launch_tree_key(stream, source->count, &keying);
    stream_sort_u64(stream, keying.keys, keying.items, clustering->keys, clustering->items, source->count,
                    KEY_BITS);
    stream_release(stream, mark);
}

// Fills in the binary tree, and seeds the roots.
static void cluster(Stream *stream, const HierarchySource *source, Collapsing *collapsing,
                    DeviceBoxes root_bounds) {
    BinaryTree *tree = &collapsing->tree;
    *tree = (BinaryTree){.boxes = source->boxes, .slot_leaves = source->slot_leaves};
    SCRATCH_NEW(stream, tree->branches, source->count);
    const ScratchMark mark = stream_mark(stream);
    Clustering clustering = {
        .tree = *tree,
        .count = source->count,
        .group_shift = KEY_BITS - bit_width_u32(source->group_count - 1),
        .balanced = source->balanced,
        .roots = collapsing->seeds,
        .root_bounds = root_bounds,
    };
    sort_items(stream, source, &clustering);
    SCRATCH_NEW(stream, clustering.tree.costs, source->count);
    SCRATCH_NEW(stream, clustering.lists, source->count);
    SCRATCH_NEW(stream, clustering.meetings, source->count);
    DEVICE_FILL(stream, clustering.meetings, 0xFF, source->count);
    launch_tree_cluster(stream, source->count, &clustering);
    stream_release(stream, mark);
}

// Gives the number of nodes, or 0 if they are too many or too deep. The levels that a usual tree has are
// launched blind, so that the host waits once.
static uint32_t collapse(Stream *stream, const HierarchySource *source, Collapsing *collapsing) {
    uint32_t sizes[TREE_DEPTH + 1] = {source->group_count};
    SCRATCH_NEW(stream, collapsing->level_sizes, TREE_DEPTH + 1);
    UPLOAD(stream, collapsing->level_sizes, sizes, TREE_DEPTH + 1);
    SCRATCH_NEW(stream, collapsing->nodes, collapsing->capacity);
    uint32_t levels = 1 + bit_width_u32(source->count / NODE_WIDTH) * 2 / 3;
    for (; collapsing->level < TREE_DEPTH && sizes[collapsing->level] > 0; levels += 3) {
        uint64_t most = sizes[collapsing->level];
        for (; collapsing->level < min_u32(levels, TREE_DEPTH); collapsing->level++) {
            most = min_u64(most, collapsing->capacity);
            launch_tree_collapse(stream, most, collapsing);
            most *= NODE_WIDTH;
        }
        DOWNLOAD(stream, sizes, collapsing->level_sizes, TREE_DEPTH + 1);
    }
    uint32_t count = 0;
    for (uint32_t level = 0; level < TREE_DEPTH; level++) {
        count += sizes[level];
    }
    return sizes[TREE_DEPTH] == 0 && count <= collapsing->capacity ? count : 0;
}

static void try_to_build(Stream *stream, Arena *arena, const HierarchySource *source, DeviceU32 leaf_items,
                         Hierarchy *hierarchy) {
    const ScratchMark mark = stream_mark(stream);
    // Every node but a root has two children or more, and in practice over five.
    const bool roomy = source->balanced || source->slot_leaves < SLOT_LEAVES;
    Collapsing collapsing = {
        .capacity = source->group_count + source->count / (roomy ? 1 : 2),
        .leaf_items = leaf_items,
    };
    SCRATCH_NEW(stream, collapsing.seeds, collapsing.capacity);
    cluster(stream, source, &collapsing, hierarchy->root_bounds);
    hierarchy->node_count = collapse(stream, source, &collapsing);
    if (hierarchy->node_count > 0) {
        ARENA_NEW(stream, arena, hierarchy->nodes, hierarchy->node_count);
        DEVICE_COPY(stream, hierarchy->nodes, collapsing.nodes, hierarchy->node_count);
    }
    stream_release(stream, mark);
}

bool hierarchy_build(Stream *stream, Arena *arena, const HierarchySource *source, DeviceU32 leaf_items,
                     Hierarchy *hierarchy, Error *error) {
    *hierarchy = (Hierarchy){0};
    ARENA_NEW(stream, arena, hierarchy->root_bounds, source->group_count);
    try_to_build(stream, arena, source, leaf_items, hierarchy);
    if (hierarchy->node_count == 0) {
        // Sizes that grow without end make a chain. The balanced tree has a level for each bit of a place.
        HierarchySource balanced = *source;
        balanced.balanced = true;
        try_to_build(stream, arena, &balanced, leaf_items, hierarchy);
    }
    return stream_ok(stream, error);
}
