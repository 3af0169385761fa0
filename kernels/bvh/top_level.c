#include "kernels/bvh/top_level.h"

#include "kernels/bvh/hierarchy.h"
#include "kernels/bvh/list.h"

static bool fail_unfit(uint32_t instance, Error *error) {
    return FAIL(error, ERROR_INVALID, "the transform of instance %u must scale by between %g and %g",
                instance, 1 / MOST_SCALE, MOST_SCALE);
}

static bool set_bounds(TopLevel *top_level, DBox bounds, Error *error) {
    if (!(dvec3_largest(bounds.min) <= TREE_REACH && dvec3_largest(bounds.max) <= TREE_REACH)) {
        return FAIL(error, ERROR_INVALID, "once transformed, the geometry must span less than %g",
                    TREE_REACH);
    }
    if (!(dvec3_largest(top_level->origin) <= FARTHEST_POINT)) {
        return FAIL(error, ERROR_INVALID, "once transformed, the geometry must lie within %g of zero",
                    FARTHEST_POINT);
    }
    top_level->bounds = (Box){dvec3_narrow(bounds.min), dvec3_narrow(bounds.max)};
    return true;
}

// Where an instance's mesh has its own origin. Rays that are rebased there reach the mesh with one rounding.
static DVec3 own_origin(const Geometry *geometry, const Instance *instance) {
    return transform_point(&instance->transform, geometry->meshes[instance->mesh]->origin);
}

static bool place_lone(const Geometry *geometry, const Tree *trees, TopLevel *top_level, Error *error) {
    const Instance *instance = &geometry->instances[0];
    const Mesh *mesh = geometry->meshes[instance->mesh];
    top_level->origin = own_origin(geometry, instance);
    top_level->lone =
        placement_of(instance, &(PlacedMesh){trees[instance->mesh], mesh->origin}, false, top_level->origin);
    if (!placement_fits(&top_level->lone)) {
        return fail_unfit(0, error);
    }
    top_level->distortion = placement_distortion(&top_level->lone);
    return set_bounds(top_level,
                      placement_box(&top_level->lone, mesh->triangle_count ? mesh->bounds : (Box){0}), error);
}

static bool upload(Stream *stream, Pool *pool, const Geometry *geometry, const Tree *trees, Placing *placing,
                   Error *error) {
    PlacedMesh *meshes = pool_alloc(pool, geometry->mesh_count, sizeof *meshes, error);
    if (!meshes) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        meshes[mesh] = (PlacedMesh){trees[mesh], geometry->meshes[mesh]->origin};
    }
    SCRATCH_NEW(stream, placing->meshes, geometry->mesh_count);
    UPLOAD(stream, placing->meshes, meshes, geometry->mesh_count);
    pool_free(pool, meshes);
    SCRATCH_NEW(stream, placing->instances, geometry->instance_count);
    UPLOAD(stream, placing->instances, geometry->instances, geometry->instance_count);
    return true;
}

// Sets the top level's origin, bounds and distortion.
static bool survey(Stream *stream, const Geometry *geometry, Placing *placing, TopLevel *top_level,
                   Error *error) {
    SCRATCH_NEW(stream, placing->survey, 1);
    DEVICE_FILL(stream, placing->survey, 0, 1);
    launch_top_level_survey(stream, min_u32(placing->count, MOST_SURVEYORS), placing);
    Survey found;
    DOWNLOAD(stream, &found, placing->survey, 1);
    if (!stream_ok(stream, error)) {
        return false;
    }
    if (found.unfit) {
        return fail_unfit(~found.unfit, error);
    }
    const uint64_t *lows = found.negated_lows, *highs = found.highs;
    const DBox world = {{-double_of_key(lows[0]), -double_of_key(lows[1]), -double_of_key(lows[2])},
                        {double_of_key(highs[0]), double_of_key(highs[1]), double_of_key(highs[2])}};
    // Split into parts, a mesh gives the hits that it gives whole.
    top_level->origin =
        geometry->by_parts ? own_origin(geometry, geometry->instances) : mesh_choose_origin(world);
    top_level->distortion = f32_of_key(found.distortion);
    return set_bounds(
        top_level, (DBox){dvec3_sub(world.min, top_level->origin), dvec3_sub(world.max, top_level->origin)},
        error);
}

static bool build_top(Stream *stream, Arena *arena, Placing *placing, TopLevel *top_level, Error *error) {
    const uint32_t count = top_level->instance_count;
    ARENA_NEW(stream, arena, top_level->placements, count);
    ARENA_NEW(stream, arena, top_level->instance_bounds, count);
    ARENA_NEW(stream, arena, top_level->leaves, count);
    placing->origin = top_level->origin;
    placing->placements = top_level->placements;
    placing->bounds = top_level->instance_bounds;
    SCRATCH_NEW(stream, placing->tight_bounds, count);
    launch_top_level_place(stream, count, placing);

    const HierarchySource source = {
        .boxes = placing->tight_bounds,
        .count = count,
        .bounds = top_level->bounds,
        .group_count = 1,
        .slot_leaves = 1, // entering an instance costs more than a node
    };
    Hierarchy top;
    const bool ok = hierarchy_build(stream, arena, &source, top_level->leaves, &top, error);
    top_level->nodes = top.nodes;
    top_level->has_tree = true;
    return ok;
}

bool top_level_build(Stream *stream, Arena *arena, Pool *pool, const Geometry *geometry, const Tree *trees,
                     TopLevel *top_level, Error *error) {
    *top_level = (TopLevel){.instance_count = geometry->instance_count, .distortion = 1};
    if (geometry->instance_count == 0) {
        return true;
    }
    const Tree *first = &trees[geometry->instances[0].mesh];
    if (geometry->instance_count == 1 && first->root_count == 1 && first->radius == 0) {
        return place_lone(geometry, trees, top_level, error);
    }
    const ScratchMark mark = stream_mark(stream);
    Placing placing = {.count = geometry->instance_count, .by_parts = geometry->by_parts};
    const bool ok = upload(stream, pool, geometry, trees, &placing, error) &&
                    survey(stream, geometry, &placing, top_level, error) &&
                    build_top(stream, arena, &placing, top_level, error);
    stream_release(stream, mark);
    return ok;
}

size_t top_level_estimate(const Geometry *geometry) {
    const size_t each =
        sizeof(Instance) + sizeof(Placement) + 2 * sizeof(Box) + sizeof(Node) + HIERARCHY_SCRATCH_BYTES;
    return geometry->instance_count * each + geometry->mesh_count * sizeof(PlacedMesh);
}
