#include "kernels/render/reach.h"

#include "kernels/render/list.h"

enum {
    ITEMS_PER_INDEX = 8,
    // With more triangles than this, counted once for each instance, their boxes stand in for them.
    MOST_TRIANGLES = 1 << 24,
};

// Returns the number of triangles. The spans mean nothing if that is past MOST_TRIANGLES.
static uint64_t list_spans(const Geometry *geometry, LeafSpan *spans) {
    uint64_t total = 0;
    for (uint32_t index = 0; index < geometry->instance_count; index++) {
        const Part part = instance_part(geometry, &geometry->instances[index]);
        spans[index] = (LeafSpan){(uint32_t)total, part.first_triangle};
        const Mesh *mesh = geometry->meshes[geometry->instances[index].mesh];
        total += mesh_is_point_cloud(mesh) ? point_leaf_count(mesh->vertex_count) : part.triangle_count;
    }
    return total;
}

bool top_level_measure_seen(Stream *stream, Pool *pool, const TopLevel *top_level, const Geometry *geometry,
                            const ReachProbe *probe, Reach *reach, bool *passed_over, Error *error) {
    *passed_over = false;
    LeafSpan *spans = pool_alloc(pool, geometry->instance_count, sizeof *spans, error);
    if (!spans) {
        return false;
    }
    const uint64_t triangles = list_spans(geometry, spans);
    Reaching args = {.top_level = *top_level, .probe = *probe, .by_boxes = triangles > MOST_TRIANGLES};
    args.probe.centre = dvec3_sub(probe->centre, top_level->origin);
    if (triangles == 0 || (args.by_boxes && !top_level->has_tree)) {
        pool_free(pool, spans);
        *reach = reach_of_nothing();
        reach_include_box(reach, &args.probe, box_widen(top_level->bounds));
        return true;
    }
    args.item_count = args.by_boxes ? top_level->instance_count : (uint32_t)triangles;
    args.stride = (uint32_t)divide_up(args.item_count, ITEMS_PER_INDEX);
    args.lone_span = spans[0];
    if (top_level->has_tree && !args.by_boxes) {
        SCRATCH_NEW(stream, args.spans, top_level->instance_count);
        UPLOAD(stream, args.spans, spans, top_level->instance_count);
    }
    pool_free(pool, spans);
    SCRATCH_NEW(stream, args.keys, REACH_COUNT + 1);
    DEVICE_FILL(stream, args.keys, 0, REACH_COUNT + 1);
    launch_measure_reach(stream, args.stride, &args);
    uint32_t keys[REACH_COUNT + 1];
    DOWNLOAD(stream, keys, args.keys, REACH_COUNT + 1);
    for (int side = 0; side < REACH_COUNT; side++) {
        reach->sides[side] = f32_of_key(keys[side]);
    }
    *passed_over = keys[REACH_COUNT];
    if (reach->sides[0] == -INFINITY) { // no triangle has any area
        reach_include_box(reach, &args.probe, box_widen(top_level->bounds));
    }
    return stream_ok(stream, error);
}

View top_level_view(const TopLevel *top_level, const Camera *camera) {
    return camera_view_near(camera, top_level->origin, sqrt(3) * top_level_reach(top_level));
}
