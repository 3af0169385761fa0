#include "kernels/bvh/splitting.h"

#include "kernels/bvh/list.h"

enum {
    FEWEST_TRIANGLES = 64,
    MEAN_PIECES = 16,       // the most for a triangle, on average
    ALL_PIECES = 1 << 22,   // so that the build takes a few milliseconds on a GPU,
    PIECES_PER_ITEM = 32,   // and of a slice, so that it takes about a second on a CPU,
    BUDGET_PER_PIECE = 4096 // and a small part of the device's memory
};

// A sum of boxes' areas, over that of the mesh's box, is how many of them a random line crosses.
static const double WORTH_CUTTING = 8, LEFT_EMPTY = 2;

static uint32_t most_pieces(const Stream *stream, uint32_t triangles) {
    const uint64_t for_time = min_u64(ALL_PIECES, (uint64_t)PIECES_PER_ITEM * stream_slice(stream));
    const uint64_t for_memory = stream_memory_limit(stream) / BUDGET_PER_PIECE;
    return (uint32_t)min_u64((uint64_t)MEAN_PIECES * triangles, min_u64(for_time, for_memory));
}

// 0 unless a ray would cross many boxes, and most of them where they are empty.
static float choose_fineness(Stream *stream, Splitting *splitting, uint32_t most) {
    const uint32_t samples = min_u32(splitting->triangle_count, SPLIT_SAMPLES);
    SCRATCH_NEW(stream, splitting->sums, 1);
    DEVICE_FILL(stream, splitting->sums, 0, 1);
    launch_tree_sample_areas(stream, samples, splitting);
    AreaSums sums = {0};
    DOWNLOAD(stream, &sums, splitting->sums, 1);
    const double unit = AREA_UNIT * splitting->triangle_count / samples;
    const double roots = (double)sums.roots_of_empty * unit;
    return (double)sums.empty * unit < WORTH_CUTTING || sums.empty < sums.all / 2
               ? 0
               : (float)min_f64(roots / LEFT_EMPTY, 0.95 * (most - splitting->triangle_count) / roots);
}

// Gives their number. The sample may have missed some large triangles, so it may take a few tries.
static uint32_t count_pieces(Stream *stream, Splitting *splitting, uint32_t most) {
    const uint32_t triangles = splitting->triangle_count;
    SCRATCH_NEW(stream, splitting->piece_counts, triangles);
    SCRATCH_NEW(stream, splitting->piece_starts, triangles + 1);
    for (;; splitting->fineness *= 0.75F) {
        launch_tree_count_pieces(stream, triangles, splitting);
        stream_scan_u32(stream, splitting->piece_counts, splitting->piece_starts, triangles);
        const uint32_t count = stream_read_u32(stream, splitting->piece_starts, triangles);
        if (count <= most) {
            return count;
        }
    }
}

Pieces pieces_cut(Stream *stream, const LeafPacking *mesh, const HierarchySource *whole) {
    const Vec3 sides = vec3_sub(whole->bounds.max, whole->bounds.min);
    Splitting splitting = {.mesh = *mesh,
                           .triangle_count = whole->count,
                           .scale = 1 / max_f32(vec3_largest(sides), FINEST_STEP),
                           .part_starts = whole->group_starts};
    splitting.bounds_area = sides_area(vec3_scale(sides, splitting.scale));
    const uint32_t most = most_pieces(stream, whole->count);
    if (whole->count < FEWEST_TRIANGLES || most / 2 < whole->count || !(splitting.bounds_area > 0)) {
        return (Pieces){0};
    }
    splitting.fineness = choose_fineness(stream, &splitting, most);
    if (splitting.fineness == 0) {
        return (Pieces){0};
    }
    HierarchySource source = *whole;
    source.count = count_pieces(stream, &splitting, most);
    SCRATCH_NEW(stream, splitting.piece_boxes, source.count);
    SCRATCH_NEW(stream, splitting.piece_triangles, source.count);
    launch_tree_cut_pieces(stream, whole->count, &splitting);
    if (whole->group_count > 1) {
        SCRATCH_NEW(stream, splitting.part_piece_starts, whole->group_count);
        launch_tree_start_parts(stream, whole->group_count, &splitting);
    }
    source.boxes = splitting.piece_boxes;
    source.group_starts = splitting.part_piece_starts;
    return (Pieces){source, splitting.piece_triangles};
}

// Into new memory, with room for that many nodes and leaves.
static void move_tree(Stream *stream, Arena *arena, Tree *tree, uint32_t nodes, uint32_t leaves) {
    const Tree before = *tree;
    ARENA_NEW(stream, arena, tree->nodes, nodes);
    ARENA_NEW(stream, arena, tree->leaves, leaves);
    ARENA_NEW(stream, arena, tree->root_bounds, before.root_count);
    DEVICE_COPY(stream, tree->nodes, before.nodes, before.node_count);
    DEVICE_COPY(stream, tree->leaves, before.leaves, before.leaf_count);
    DEVICE_COPY(stream, tree->root_bounds, before.root_bounds, before.root_count);
}

bool pieces_add_tree(Stream *stream, Arena *arena, ScratchMark before_tree, const LeafPacking *mesh,
                     const Pieces *pieces, Tree *tree, Error *error) {
    Appending appending = {.mesh = *mesh,
                           .piece_triangles = pieces->triangles,
                           .nodes_before = tree->node_count,
                           .leaves_before = tree->leaf_count};
    SCRATCH_NEW(stream, appending.mesh.leaf_items, pieces->source.count);
    Arena passing = {0};
    Hierarchy added;
    hierarchy_build(stream, &passing, &pieces->source, appending.mesh.leaf_items, &added, error);
    appending.appended_nodes = added.nodes;

    move_tree(stream, &passing, tree, tree->node_count, tree->leaf_count);
    arena_release(stream, arena, before_tree);
    move_tree(stream, arena, tree, tree->node_count + added.node_count,
              tree->leaf_count + pieces->source.count);
    appending.nodes = tree->nodes;
    appending.mesh.leaves = tree->leaves;
    launch_tree_append_nodes(stream, added.node_count, &appending);
    launch_tree_append_leaves(stream, pieces->source.count, &appending);
    tree->split_root = tree->node_count;
    arena_release(stream, &passing, (ScratchMark){0});
    return stream_ok(stream, error);
}
