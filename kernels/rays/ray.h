// Rays and hits.
#pragma once

#include "kernels/bvh/stage.h"

// In stage space. The direction is not zero, t is in lengths of it, and both ends of the range are included.
typedef struct Ray {
    Vec3 origin, direction;
    float t_min, t_max;
} Ray;

#define NO_HIT UINT32_MAX

typedef struct Hit {
    float t;                     // infinite at a miss
    float u, v;                  // the weights of the triangle's second and third corners
    uint32_t instance, triangle; // NO_HIT at a miss
    uint32_t leaf;               // where the instance's tree keeps the triangle; never part of an answer
} Hit;

// A hit at t lies within this share of R from its triangle, R being the largest coordinate of the triangle's
// corners as seen from the ray's origin. The error analysis in triangle.h gives under half of it.
#define RAY_ROUNDING 0x1p-18F

PORTABLE Ray ray_between(Vec3 origin, Vec3 direction, float t_min, float t_max) {
    const Ray ray = {origin, direction, t_min, t_max};
    return ray;
}

// A ray from world space. One that starts so far away that float32 would lose the geometry's detail is first
// moved up to it: add `*t_start` to the t of its hits.
PORTABLE Ray ray_from_world(const Stage *stage, DVec3 origin, DVec3 direction, float t_min, float t_max,
                            double *t_start) {
    const double reach = stage_reach(stage), far_in_reaches = 64;
    DVec3 start = dvec3_sub(origin, stage->origin);
    *t_start = 0;
    if (dvec3_largest(start) > far_in_reaches * reach) {
        const double square = dvec3_dot(direction, direction);
        *t_start = -dvec3_dot(start, direction) / square - 2 * reach / sqrt(square);
        start = dvec3_add_scaled(start, direction, *t_start);
        // The ends take in all that rounds to them, so that a t which was reported is found again.
        t_min = (float)(t_min * (t_min > 0 ? 1 - 0x1p-24 : 1 + 0x1p-24) - *t_start);
        t_max = (float)(t_max * (t_max > 0 ? 1 + 0x1p-24 : 1 - 0x1p-24) - *t_start);
    }
    return ray_between(dvec3_narrow(start), dvec3_narrow(direction), t_min, t_max);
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

// In the mesh's space.
PORTABLE Corners hit_corners(const Stage *stage, const Hit *hit) {
    return leaf_corners(&stage_placement(stage, hit->instance)->leaves.at[hit->leaf]);
}

// In stage space, and on the triangle however far the ray came.
PORTABLE DVec3 hit_point(const Stage *stage, const Hit *hit) {
    const Corners corners = hit_corners(stage, hit);
    const DVec3 a = vec3_widen(corners.a);
    const DVec3 on_edge = dvec3_add_scaled(a, dvec3_sub(vec3_widen(corners.b), a), hit->u);
    return transform_point(&stage_placement(stage, hit->instance)->to_stage,
                           dvec3_add_scaled(on_edge, dvec3_sub(vec3_widen(corners.c), a), hit->v));
}

// The triangle's own, in stage space: outwards by its winding, whichever face was hit.
PORTABLE Vec3 hit_normal(const Stage *stage, const Hit *hit) {
    const Corners corners = hit_corners(stage, hit);
    const DVec3 a = vec3_widen(corners.a);
    const DVec3 normal =
        dvec3_cross(dvec3_sub(vec3_widen(corners.b), a), dvec3_sub(vec3_widen(corners.c), a));
    const double largest = dvec3_largest(normal);
    const Vec3 scaled = dvec3_narrow(dvec3_scale(normal, largest > 0 ? 1 / largest : 0));
    return placement_normal_to_stage(stage_placement(stage, hit->instance), scaled);
}
