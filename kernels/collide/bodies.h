// A body is an instance in one pose. A search works on a run of poses at a time, and numbers their bodies
// pose by pose. These kernels place the bodies, and choose the pairs of them that are worth comparing.
#pragma once

#include "kernels/broadphase/boxes.h"
#include "kernels/bvh/placing.h"
#include "kernels/collide/triangles.h"

// A vertex is placed as the mesh and its transform define, not through top-level space, so that an answer
// does not depend on what else is in the scene.
typedef struct Collider {
    Transform to_world;
    DVec3 mesh_origin;
    Box bounds;   // of its positions
    double slack; // more than all the rounding in placing a point or a box
} Collider;
DEVICE_POINTER(DeviceColliders, Collider);

typedef struct Bodies {
    TopLevel top_level; // only for each instance's tree
    DeviceColliders colliders;
    DeviceWideBoxes boxes; // each with its slack
    DevicePairs pairs;     // of bodies in the same pose, in ascending order
} Bodies;

#define NO_PAIR UINT32_MAX

PORTABLE uint32_t paired_body(const Bodies *bodies, uint32_t pair, int side) {
    return (uint32_t)(side ? bodies->pairs.at[pair].second : bodies->pairs.at[pair].first);
}

PORTABLE uint32_t paired_pose(const Bodies *bodies, uint32_t pair) {
    return paired_body(bodies, pair, 0) / bodies->top_level.instance_count;
}

PORTABLE const Placement *body_placement(const Bodies *bodies, uint32_t body) {
    const uint32_t count = bodies->top_level.instance_count;
    return top_level_placement(&bodies->top_level, body < count ? body : body % count);
}

PORTABLE Pair paired_instances(const Bodies *bodies, uint32_t pair) {
    const uint32_t count = bodies->top_level.instance_count;
    const Pair instances = {(int32_t)(paired_body(bodies, pair, 0) % count),
                            (int32_t)(paired_body(bodies, pair, 1) % count)};
    return instances;
}

PORTABLE double without_dust(double coordinate) {
    return fabs(coordinate) < SMALLEST_COORDINATE ? 0 : coordinate;
}

PORTABLE DVec3 place_vertex(const Collider *collider, Vec3 position) {
    const DVec3 point =
        transform_point(&collider->to_world, dvec3_add(collider->mesh_origin, vec3_widen(position)));
    return dvec3(without_dust(point.x), without_dust(point.y), without_dust(point.z));
}

PORTABLE WorldTriangle place_triangle(const Collider *collider, Corners corners) {
    const WorldTriangle placed = {{place_vertex(collider, corners.a), place_vertex(collider, corners.b),
                                   place_vertex(collider, corners.c)}};
    return placed;
}

PORTABLE DVec3 magnitudes(DVec3 v) {
    return dvec3(fabs(v.x), fabs(v.y), fabs(v.z));
}

PORTABLE DBox place_box(const Collider *collider, Box box) {
    const DBox own = box_widen(box);
    const DVec3 *rows = collider->to_world.rows, half = dvec3_scale(dvec3_sub(own.max, own.min), 0.5);
    const DVec3 centre =
        transform_point(&collider->to_world, dvec3_add(collider->mesh_origin, dbox_centre(own)));
    const DVec3 reach = dvec3(dvec3_dot(magnitudes(rows[0]), half), dvec3_dot(magnitudes(rows[1]), half),
                              dvec3_dot(magnitudes(rows[2]), half));
    const DBox placed = {dvec3_sub(centre, reach), dvec3_add(centre, reach)};
    return placed;
}

// The largest coordinate that placing the mesh could give if no terms cancelled, which bounds the rounding.
PORTABLE double collider_magnitude(const Collider *collider) {
    const DVec3 *rows = collider->to_world.rows;
    const DVec3 own =
        dvec3_add(magnitudes(collider->mesh_origin), dvec3_max(magnitudes(vec3_widen(collider->bounds.min)),
                                                               magnitudes(vec3_widen(collider->bounds.max))));
    const DVec3 reach = dvec3(dvec3_dot(magnitudes(rows[0]), own), dvec3_dot(magnitudes(rows[1]), own),
                              dvec3_dot(magnitudes(rows[2]), own));
    return dvec3_largest(dvec3_add(reach, magnitudes(collider->to_world.offset)));
}

// Sets its slack, and gives its box in the world.
PORTABLE DBox collider_settle(Collider *collider) {
    collider->slack = 0x1p-45 * collider_magnitude(collider) + 2 * SMALLEST_COORDINATE;
    return box_grown(place_box(collider, collider->bounds), collider->slack);
}

// With no tree, and with the mesh's origin as that of top-level space.
PORTABLE Placement collider_placement(const Collider *collider) {
    Instance instance;
    PlacedMesh mesh;
    memset(&instance, 0, sizeof instance);
    memset(&mesh, 0, sizeof mesh);
    instance.transform = collider->to_world;
    instance.transform.offset = dvec3(0, 0, 0);
    return placement_of(&instance, &mesh, false, dvec3(0, 0, 0));
}

typedef struct BodyPosing {
    Bodies bodies;
    DeviceColliders unposed; // by instance
    DeviceF64 matrices;      // 16 values for each body
    DeviceU32 unfit;         // the lowest body whose matrix cannot be used
} BodyPosing;

PORTABLE void pose_bodies(const BodyPosing *args, uint32_t body) {
    const double *m = args->matrices.at + 16 * (size_t)body;
    const Transform pose = {{{m[0], m[1], m[2]}, {m[4], m[5], m[6]}, {m[8], m[9], m[10]}},
                            {m[3], m[7], m[11]}};
    Collider collider = args->unposed.at[body % args->bodies.top_level.instance_count];
    collider.to_world = transform_then(&collider.to_world, &pose);
    args->bodies.boxes.at[body] = collider_settle(&collider);
    args->bodies.colliders.at[body] = collider;
    const Placement placement = collider_placement(&collider);
    if (max_f64(dvec3_largest(dvec3(m[12], m[13], m[14])), fabs(m[15] - 1)) > 1e-6 ||
        transform_is_singular(&pose) || !placement_fits(&placement) ||
        !(collider_magnitude(&collider) <= LARGEST_COORDINATE)) {
        atomic_min_u32(args->unfit.at, body);
    }
}

// Which instances may pair. Any of the lists may be missing.
typedef struct PairFilter {
    DeviceU32 groups, masks;
    DevicePairs ignored; // in ascending order
    uint32_t ignored_count;
} PairFilter;

PORTABLE bool filter_ignores(const PairFilter *filter, Pair pair) {
    uint32_t low = 0, high = filter->ignored_count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (pair_precedes(filter->ignored.at[middle], pair)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < filter->ignored_count && !pair_precedes(pair, filter->ignored.at[low]);
}

PORTABLE BoxFilter filter_of_instance(const PairFilter *filter, uint32_t instance) {
    const BoxFilter bits = {filter->groups.at ? filter->groups.at[instance] : UINT32_MAX,
                            filter->masks.at ? filter->masks.at[instance] : UINT32_MAX};
    return bits;
}

// Each of these kernels runs twice: to count, and then with `offsets` to write `chosen`.
typedef struct PairChoosing {
    Bodies bodies;
    PairFilter filter;
    double reach; // the most that two boxes may be apart
    DeviceU32 counts, offsets;
    DevicePairs chosen;
} PairChoosing;

// For poses of few instances, where a broadphase would cost more than trying every pair.
PORTABLE void pair_with_later_bodies(const PairChoosing *args, uint32_t body) {
    const uint32_t count = args->bodies.top_level.instance_count, instance = body % count;
    const BoxFilter own = filter_of_instance(&args->filter, instance);
    const DBox box = args->bodies.boxes.at[body];
    uint32_t found = 0;
    for (uint32_t other = instance + 1; other < count; other++) {
        const Pair instances = {(int32_t)instance, (int32_t)other};
        const Pair pair = {(int32_t)body, (int32_t)(body - instance + other)};
        if (box_filters_meet(own, filter_of_instance(&args->filter, other)) &&
            dvec3_largest(box_gaps(box, args->bodies.boxes.at[pair.second])) <= args->reach &&
            !filter_ignores(&args->filter, instances)) {
            if (args->offsets.at) {
                args->chosen.at[args->offsets.at[body] + found] = pair;
            }
            found++;
        }
    }
    args->counts.at[body] = found;
}

// For each pair that the broadphase found.
PORTABLE void drop_ignored_pairs(const PairChoosing *args, uint32_t pair) {
    if (!args->offsets.at) {
        args->counts.at[pair] = !filter_ignores(&args->filter, args->bodies.pairs.at[pair]);
    } else if (args->counts.at[pair]) {
        args->chosen.at[args->offsets.at[pair]] = args->bodies.pairs.at[pair];
    }
}
