// Rays and hits.
#pragma once

#include "kernels/bvh/top_level.h"

// In top-level space. The direction is not zero, t is in lengths of it, and both ends of the range are
// included.
typedef struct Ray {
    Vec3 origin, direction;
    float t_min, t_max;
    bool may_repeat; // a crossing may be reported twice, so that the faster tree of Tree.split_root will do
} Ray;

#define NO_HIT UINT32_MAX

typedef struct Hit {
    float t;    // infinite at a miss
    float u, v; // the weights of the triangle's second and third corners; see hit_set_direction
    uint32_t instance, triangle; // NO_HIT at a miss. In a point cloud, `triangle` is the point's number
    uint32_t leaf;               // where the instance's tree keeps the triangle; never part of an answer
} Hit;

// A hit at t lies within this share of R from its triangle, R being the largest coordinate of the triangle's
// corners as seen from the ray's origin. The error analysis in triangle.h gives under half of it.
#define RAY_ROUNDING 0x1p-18F

#define FAR_IN_REACHES 64.0

PORTABLE Ray ray_between(Vec3 origin, Vec3 direction, float t_min, float t_max) {
    const Ray ray = {origin, direction, t_min, t_max, false};
    return ray;
}

// For a query that keeps the closest crossing, or stops at any.
PORTABLE Ray ray_with_repeats(Ray ray) {
    ray.may_repeat = true;
    return ray;
}

PORTABLE bool start_is_near(const TopLevel *top_level, DVec3 start) {
    return dvec3_largest(start) <= FAR_IN_REACHES * top_level_reach(top_level);
}

// A ray that starts so far away that float32 would lose the geometry's detail is first moved up to it. This
// is by how much t, or 0, for a `start` in top-level space.
PORTABLE double ray_lead(const TopLevel *top_level, DVec3 start, DVec3 direction) {
    if (start_is_near(top_level, start)) {
        return 0;
    }
    const double reach = top_level_reach(top_level), square = dvec3_dot(direction, direction);
    return -dvec3_dot(start, direction) / square - 2 * reach / sqrt(square);
}

// Add `lead` to the t of its hits. If it is still far, it passes the top level by, and its range is made
// empty.
PORTABLE Ray ray_after_lead(const TopLevel *top_level, DVec3 start, DVec3 direction, double lead,
                            double t_min, double t_max) {
    const DVec3 moved = dvec3_add_scaled(start, direction, lead);
    const bool near = start_is_near(top_level, moved);
    return ray_between(dvec3_narrow(moved), dvec3_narrow(direction), near ? (float)(t_min - lead) : INFINITY,
                       near ? (float)(t_max - lead) : -INFINITY);
}

PORTABLE Hit hit_none(void) {
    const Hit none = {INFINITY, 0, 0, NO_HIT, NO_HIT, 0};
    return none;
}

// The order of hits along a ray: by t, then instance, then triangle.
PORTABLE bool hit_precedes(const Hit *a, const Hit *b) {
    if (a->t != b->t) {
        return a->t < b->t;
    }
    return a->instance != b->instance ? a->instance < b->instance : a->triangle < b->triangle;
}

// On a point's sphere, u and v hold the direction from its centre, folded onto an octahedron and then onto
// the unit square.
PORTABLE void hit_set_direction(Hit *hit, Vec3 direction) {
    const float scale = 1 / (fabsf(direction.x) + fabsf(direction.y) + fabsf(direction.z));
    const float fold = max_f32(-direction.z, 0) * scale;
    hit->u = fmaf(0.5F, fmaf(direction.x, scale, copysignf(fold, direction.x)), 0.5F);
    hit->v = fmaf(0.5F, fmaf(direction.y, scale, copysignf(fold, direction.y)), 0.5F);
}

PORTABLE Vec3 hit_direction(const Hit *hit) {
    const float x = fmaf(2, hit->u, -1), y = fmaf(2, hit->v, -1), z = 1 - fabsf(x) - fabsf(y);
    const Vec3 unfolded = {x - copysignf(max_f32(-z, 0), x), y - copysignf(max_f32(-z, 0), y), z};
    return vec3_scale(unfolded, 1 / vec3_length(unfolded));
}

// A triangle that touches the sphere where u and v say, so that what follows a hit need not know of spheres.
// It is as large as its distance from zero, or rounding would tilt it.
PORTABLE Corners tangent_corners(const Placement *placement, const Hit *hit) {
    const Vec3 centre = point_leaf(placement->leaves.at, hit->leaf)->centre, normal = hit_direction(hit);
    const Vec3 across = fabsf(normal.z) < 0.5F ? vec3(-normal.y, normal.x, 0) : vec3(normal.z, 0, -normal.x);
    const Vec3 first = vec3_scale(across, vec3_largest(centre) + placement->radius);
    const Vec3 second = vec3_cross(normal, first);
    const Vec3 to_corner = vec3_add_scaled(vec3_scale(first, -hit->u), second, -hit->v);
    const Vec3 a = vec3_add(centre, vec3_add_scaled(to_corner, normal, placement->radius));
    const Corners corners = {a, vec3_add(a, first), vec3_add(a, second)};
    return corners;
}

// In the mesh's space.
PORTABLE Corners hit_corners(const TopLevel *top_level, const Hit *hit) {
    if (instance_is_point_cloud(top_level, hit->instance)) {
        return tangent_corners(&top_level->placements.at[hit->instance], hit);
    }
    return leaf_corners(&top_level_placement(top_level, hit->instance)->leaves.at[hit->leaf]);
}

// In top-level space, and on the triangle however far the ray came.
PORTABLE DVec3 hit_point(const TopLevel *top_level, const Hit *hit) {
    const Corners corners = hit_corners(top_level, hit);
    const DVec3 a = vec3_widen(corners.a);
    const DVec3 on_edge = dvec3_add_scaled(a, dvec3_sub(vec3_widen(corners.b), a), hit->u);
    return transform_point(&top_level_placement(top_level, hit->instance)->to_top_level,
                           dvec3_add_scaled(on_edge, dvec3_sub(vec3_widen(corners.c), a), hit->v));
}

// The triangle's own, in top-level space: outwards by its winding, whichever face was hit.
PORTABLE Vec3 hit_normal(const TopLevel *top_level, const Hit *hit) {
    const Corners corners = hit_corners(top_level, hit);
    const DVec3 a = vec3_widen(corners.a);
    const DVec3 normal =
        dvec3_cross(dvec3_sub(vec3_widen(corners.b), a), dvec3_sub(vec3_widen(corners.c), a));
    const double largest = dvec3_largest(normal);
    const Vec3 scaled = dvec3_narrow(dvec3_scale(normal, largest > 0 ? 1 / largest : 0));
    return placement_normal_to_top_level(top_level_placement(top_level, hit->instance), scaled);
}
