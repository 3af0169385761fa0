// The test of a ray against a point's sphere. It works from the ray's closest approach to the centre, which
// keeps its precision for a small sphere far away, where the usual quadratic loses it all.
//
// A ray meets a sphere at most once: where it enters, or where it leaves if its range starts inside.
#pragma once

#include "kernels/rays/triangle.h"

// A walk keeps a ray for spheres in the place of its ShearedRay, so that it needs no more registers. The
// direction has length 1, and `slope` holds the radius and the length that the direction had.
enum { AXIS_OF_SPHERES = 3 };

PORTABLE ShearedRay ray_for_spheres(Vec3 origin, Vec3 direction, float radius) {
    const Vec3 unit = vec3_unit(direction);
    const ShearedRay ray = {0, 0, AXIS_OF_SPHERES, origin, unit, {radius, vec3_dot(unit, direction)}};
    return ray;
}

// Whether the ray's line meets the sphere; if so, sets t, u, v and the point's number.
PORTABLE bool ray_meets_sphere(const ShearedRay *ray, const PointLeaf *point, float t_min, Hit *hit) {
    const float radius = ray->slope.x, speed = ray->slope.y;
    const Vec3 to_centre = vec3_sub(point->centre, ray->origin);
    const float along = vec3_dot(to_centre, ray->direction);
    // From the centre to the closest approach, in radii.
    const Vec3 aside = vec3_scale(vec3_add_scaled(to_centre, ray->direction, -along), -1 / radius);
    const float inside = 1 - vec3_dot(aside, aside);
    if (!(inside > 0) || point->number == NO_POINT) {
        return false;
    }
    const float half = sqrtf(inside), onward = fmaf(-half, radius, along) / speed >= t_min ? -half : half;
    hit->t = fmaf(onward, radius, along) / speed + 0.0F; // never -0
    hit->triangle = point->number;
    hit_set_direction(hit, vec3_add_scaled(aside, ray->direction, onward));
    return fabsf(hit->t) < INFINITY;
}
