#include "kernels/bvh/tree.h"

#include "kernels/bvh/hierarchy.h"
#include "kernels/bvh/list.h"
#include "kernels/bvh/point_tree.h"
#include "kernels/bvh/splitting.h"

// A root with no children.
static bool build_empty(Stream *stream, Arena *arena, Tree *tree, Error *error) {
    *tree = (Tree){.node_count = 1, .root_count = 1};
    ARENA_NEW(stream, arena, tree->nodes, 1);
    ARENA_NEW(stream, arena, tree->leaves, 1);
    ARENA_NEW(stream, arena, tree->root_bounds, 1);
    DEVICE_FILL(stream, tree->nodes, 0, 1);
    DEVICE_FILL(stream, tree->root_bounds, 0, 1);
    return stream_ok(stream, error);
}

// `groups` says which roots there are; the rest of it is filled in here.
static bool build(Stream *stream, Arena *arena, const DeviceMesh *mesh, HierarchySource groups, Tree *tree,
                  Error *error) {
    const bool is_cloud = mesh_is_point_cloud(mesh->host);
    const uint32_t count = is_cloud ? mesh->host->vertex_count : mesh->host->triangle_count;
    if (count == 0) {
        return build_empty(stream, arena, tree, error);
    }
    if (count > TREE_MOST_TRIANGLES) {
        return FAIL(error, ERROR_WORK_LIMIT, "the mesh has %u %s; a tree holds %d", count,
                    is_cloud ? "points" : "triangles", TREE_MOST_TRIANGLES);
    }
    if (box_reach(mesh->host->bounds) > TREE_REACH) {
        return FAIL(error, ERROR_INVALID, "the mesh has a vertex %g from its origin; the most is %g",
                    box_reach(mesh->host->bounds), TREE_REACH);
    }
    if (is_cloud) {
        return point_tree_build(stream, arena, mesh, tree, error);
    }
    const ScratchMark mark = stream_mark(stream);
    LeafPacking packing = {.positions = mesh->positions, .triangles = mesh->triangles};
    SCRATCH_NEW(stream, packing.boxes, count);
    SCRATCH_NEW(stream, packing.leaf_items, count);
    launch_tree_box_triangles(stream, count, &packing);

    groups.boxes = packing.boxes;
    groups.count = count;
    groups.bounds = mesh->host->bounds;
    groups.slot_leaves = SLOT_LEAVES;
    const ScratchMark before_tree = arena_mark(arena);
    Hierarchy hierarchy;
    hierarchy_build(stream, arena, &groups, packing.leaf_items, &hierarchy, error);

    ARENA_NEW(stream, arena, packing.leaves, count);
    launch_tree_pack_leaves(stream, count, &packing);
    *tree = (Tree){
        .nodes = hierarchy.nodes,
        .leaves = packing.leaves,
        .root_bounds = hierarchy.root_bounds,
        .node_count = hierarchy.node_count,
        .leaf_count = count,
        .root_count = groups.group_count,
    };
    // Deciding whether to cut waits for the device, which costs least at the end.
    const Pieces pieces = groups.balanced ? (Pieces){0} : pieces_cut(stream, &packing, &groups);
    if (pieces.source.count) {
        pieces_add_tree(stream, arena, before_tree, &packing, &pieces, tree, error);
    }
    stream_release(stream, mark);
    return stream_ok(stream, error);
}

static bool upload_parts(Stream *stream, Pool *pool, const Mesh *mesh, HierarchySource *groups,
                         Error *error) {
    uint32_t *starts = pool_alloc(pool, mesh->part_count, sizeof *starts, error);
    if (!starts) {
        return false;
    }
    for (uint32_t part = 0; part < mesh->part_count; part++) {
        starts[part] = mesh->parts[part].first_triangle;
    }
    groups->group_count = mesh->part_count;
    SCRATCH_NEW(stream, groups->group_starts, mesh->part_count);
    UPLOAD(stream, groups->group_starts, starts, mesh->part_count);
    pool_free(pool, starts);
    return true;
}

bool tree_build(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, TreeKind kind, Tree *tree,
                Error *error) {
    const ScratchMark mark = stream_mark(stream);
    const DeviceMesh source = device_mesh_upload(stream, stream_scratch(stream), mesh);
    HierarchySource groups = {.group_count = 1, .balanced = kind == TREE_BALANCED};
    const bool ok = (kind != TREE_BY_PARTS || upload_parts(stream, pool, mesh->host, &groups, error)) &&
                    build(stream, arena, &source, groups, tree, error);
    stream_release(stream, mark);
    return ok;
}
