// Measures a top level's reach, for fitting a camera to the geometry itself and not to its box.
#pragma once

#include "kernels/bvh/top_level.h"
#include "kernels/device/atomics.h"
#include "kernels/geometry/camera.h"

// An instance's triangles: where they start among those of all instances, and among its tree's leaves.
typedef struct LeafSpan {
    uint32_t first_item, first_leaf;
} LeafSpan;

DEVICE_POINTER(DeviceLeafSpans, LeafSpan);

typedef struct Reaching {
    TopLevel top_level;
    ReachProbe probe; // in top-level space
    bool by_boxes;    // the items are the instances' boxes, and not their triangles
    uint32_t item_count, stride;
    LeafSpan lone_span;
    DeviceLeafSpans spans; // if the top level has a top
    DeviceU32 keys;        // of the greatest reach on each side, and then 1 if a triangle was passed over
} Reaching;

// The last of `count` instances whose span starts at or before the item.
PORTABLE uint32_t span_of_item(const LeafSpan *spans, uint32_t count, uint32_t item) {
    uint32_t instance = 0;
    for (uint32_t high = count; high - instance > 1;) {
        const uint32_t middle = instance + (high - instance) / 2;
        const bool reached = spans[middle].first_item <= item;
        instance = reached ? middle : instance;
        high = reached ? high : middle;
    }
    return instance;
}

// Under a transform that stretches unevenly, the sphere is taken to be as large as its longest axis.
PORTABLE void reach_include_sphere(Reach *reach, const ReachProbe *probe, const Placement *placement,
                                   uint32_t leaf) {
    const DVec3 *rows = placement->to_top_level.rows;
    const double radius =
        placement->radius * sqrt(dvec3_largest(dvec3(dvec3_dot(rows[0], rows[0]), dvec3_dot(rows[1], rows[1]),
                                                     dvec3_dot(rows[2], rows[2]))));
    Reach own = reach_of_nothing();
    reach_include(&own, probe,
                  placement_point_to_top_level(placement, point_leaf(placement->leaves.at, leaf)->centre));
    for (int side = 0; side < REACH_COUNT; side++) {
        const double further = radius * (dvec3_length(probe->normals[side]) + fabs(probe->swings[side]));
        reach->sides[side] = max_f64(own.sides[side] + further, reach->sides[side]);
    }
}

PORTABLE void reach_include_triangle(Reach *reach, const Reaching *args, uint32_t item) {
    const uint32_t instance = span_of_item(args->spans.at, args->top_level.instance_count, item);
    const LeafSpan span = args->spans.at ? args->spans.at[instance] : args->lone_span;
    const Placement *placement = top_level_placement(&args->top_level, instance);
    const uint32_t leaf = span.first_leaf + item - span.first_item;
    if (placement->radius > 0) {
        reach_include_sphere(reach, &args->probe, placement, leaf);
        return;
    }
    const Corners corners = leaf_corners(&placement->leaves.at[leaf]);
    // One that has no area cannot be seen, and exporters leave such triangles at zero, far from the model.
    if (vec3_largest(vec3_sub(corners.b, corners.a)) == 0 ||
        vec3_largest(vec3_sub(corners.c, corners.b)) == 0 ||
        vec3_largest(vec3_sub(corners.a, corners.c)) == 0) {
        atomic_max_u32(&args->keys.at[REACH_COUNT], 1);
        return;
    }
    reach_include(reach, &args->probe, placement_point_to_top_level(placement, corners.a));
    reach_include(reach, &args->probe, placement_point_to_top_level(placement, corners.b));
    reach_include(reach, &args->probe, placement_point_to_top_level(placement, corners.c));
}

PORTABLE void measure_reach(const Reaching *args, uint32_t index) {
    Reach reach = reach_of_nothing();
    for (uint32_t item = index; item < args->item_count; item += args->stride) {
        if (args->by_boxes) {
            reach_include_box(&reach, &args->probe, box_widen(args->top_level.instance_bounds.at[item]));
        } else {
            reach_include_triangle(&reach, args, item);
        }
    }
    for (int side = 0; side < REACH_COUNT; side++) {
        atomic_max_u32(&args->keys.at[side], key_of_f32((float)reach.sides[side]));
    }
}

BEGIN_C

// The probe is in world space. Triangles that have no area are `passed_over`. Waits for the stream.
bool top_level_measure_seen(Stream *stream, Pool *pool, const TopLevel *top_level, const Geometry *geometry,
                            const ReachProbe *probe, Reach *reach, bool *passed_over, Error *error);

static inline bool top_level_measure_reach(Stream *stream, Pool *pool, const TopLevel *top_level,
                                           const Geometry *geometry, const ReachProbe *probe, Reach *reach,
                                           Error *error) {
    bool passed_over;
    return top_level_measure_seen(stream, pool, top_level, geometry, probe, reach, &passed_over, error);
}

// In top-level space, for rays that keep the top level's detail from any distance.
View top_level_view(const TopLevel *top_level, const Camera *camera);

END_C
