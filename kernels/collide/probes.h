// This kernel tries a short cut to a first contact, for two bodies that overlap deeply. Their surfaces then
// run side by side, and a sweep opens many boxes that touch before it comes to where the surfaces cross.
//
// A ray from the middle of the overlap meets one surface first on one side, and the other first on the
// opposite side. In between it meets both at once, so the triangles that it hits there are likely to collide.
// The rays only suggest triangles for the exact test, and the sweep takes any pair that they do not settle.
#pragma once

#include "kernels/collide/sweep.h"
#include "kernels/rays/traverse.h"

enum { MOST_PROBES = 8 };

// The least share of each body's box, along each axis, that the other must cover.
#define DEEP_OVERLAP 0.125

// The rays side + slope * along, from one origin, in a mesh's own space.
typedef struct Fan {
    Vec3 origin, side, along;
} Fan;

// What one ray of a fan found.
typedef struct Sounding {
    float slope;
    float gap; // how much later it meets the first body than the second
    WorldTriangle triangles[2];
} Sounding;

PORTABLE Fan fan_for(const Collider *collider, DVec3 origin, DVec3 side, DVec3 along) {
    const DVec3 *rows = collider->to_world.rows;
    const double scale = 1 / transform_determinant(&collider->to_world);
    const DVec3 columns[3] = {dvec3_scale(dvec3_cross(rows[1], rows[2]), scale),
                              dvec3_scale(dvec3_cross(rows[2], rows[0]), scale),
                              dvec3_scale(dvec3_cross(rows[0], rows[1]), scale)};
    const Transform inverse = transform_with_axes(columns);
    const DVec3 offset = dvec3_sub(origin, transform_point(&collider->to_world, collider->mesh_origin));
    const Fan fan = {dvec3_narrow(transform_direction(&inverse, offset)),
                     dvec3_narrow(transform_direction(&inverse, side)),
                     dvec3_narrow(transform_direction(&inverse, along))};
    return fan;
}

// The ray's t, which is infinite at a miss.
PORTABLE float fan_cast(const Sweep *args, uint32_t body, const Fan *fan, float slope,
                        WorldTriangle *triangle) {
    const Placement *placement = body_placement(&args->bodies, body);
    TopLevel own;
    own.instance_count = 1;
    own.lone.inverse[0] = vec3(1, 0, 0);
    own.lone.inverse[1] = vec3(0, 1, 0);
    own.lone.inverse[2] = vec3(0, 0, 1);
    own.lone.offset = vec3(0, 0, 0);
    own.lone.nodes = placement->nodes;
    own.lone.leaves = placement->leaves;
    own.lone.root = placement->root;
    Hit hit = hit_none();
    walk_through(&own, false, &args->meter,
                 ray_between(fan->origin, vec3_add_scaled(fan->side, fan->along, slope), 0, INFINITY),
                 keep_closest, &hit);
    if (hit.instance == NO_HIT) {
        return INFINITY;
    }
    *triangle =
        place_triangle(&args->bodies.colliders.at[body], leaf_corners(&placement->leaves.at[hit.leaf]));
    return hit.t;
}

// Of the first body's triangle in one sounding, and the second body's in another.
PORTABLE bool soundings_collide(const Sounding *first, const Sounding *second, double clearance) {
    const WorldTriangle both[2] = {first->triangles[0], second->triangles[1]};
    return triangles_collide(both, clearance);
}

// It widens its steps until the gap changes sign, and then closes in. Rays are `size` long at slope 0, and
// the bodies' centres are `apart` such lengths from each other.
PORTABLE bool fans_find_contact(const Sweep *args, uint32_t pair, const Fan fans[2], double size,
                                float apart) {
    Sounding ends[2]; // the latest whose gap is positive, and the latest whose gap is not
    uint32_t known = 0;
    float slope = 0, stride = 0;
    for (int probe = 0; probe < MOST_PROBES; probe++) {
        Sounding now;
        float t[2];
        for (int side = 0; side < 2; side++) {
            t[side] = fan_cast(args, paired_body(&args->bodies, pair, side), &fans[side], slope,
                               &now.triangles[side]);
            if (!(t[side] < INFINITY)) {
                return false;
            }
        }
        now.slope = slope;
        now.gap = t[0] - t[1];
        const int end = now.gap <= 0;
        ends[end] = now;
        known |= 1U << end;
        for (int test = 0; test < (known == 3 ? 3 : 1); test++) {
            if (soundings_collide(&ends[end ^ (test == 1)], &ends[end ^ (test == 2)], args->clearance)) {
                return true;
            }
        }
        if (known == 3) {
            const float share = clamp_f32(ends[0].gap / (ends[0].gap - ends[1].gap), 0.25F, 0.75F);
            slope = ends[0].slope + share * (ends[1].slope - ends[0].slope);
        } else {
            const DBox box = triangle_box(&now.triangles[0]);
            const float facet = (float)(dvec3_largest(dvec3_sub(box.max, box.min)) / size) / t[0];
            stride = min_f32(max_f32(max_f32(fabsf(now.gap) / apart, facet / 2), 2 * stride), 1);
            slope += end ? -stride : stride;
        }
    }
    return false;
}

// For each fresh pair of a round, before the sweep. Not for distances, which need every nearest pair.
PORTABLE void probe_pairs(const Sweep *args, uint32_t index) {
    const uint32_t pair = args->first_fresh + index;
    const uint32_t bodies[2] = {paired_body(&args->bodies, pair, 0), paired_body(&args->bodies, pair, 1)};
    const DBox first = args->bodies.boxes.at[bodies[0]], second = args->bodies.boxes.at[bodies[1]];
    const DBox both = {dvec3_max(first.min, second.min), dvec3_min(first.max, second.max)};
    const DVec3 shared = dvec3_sub(both.max, both.min),
                whole = dvec3_max(dvec3_sub(first.max, first.min), dvec3_sub(second.max, second.min));
    const DVec3 spare = dvec3_add_scaled(shared, whole, -DEEP_OVERLAP);
    if (!(spare.x > 0 && spare.y > 0 && spare.z > 0) ||
        pair_is_settled(args, contact_owner(args, pair), pair)) {
        return;
    }
    // Neither of these two directions is one that a model is likely to have.
    const double size = dvec3_largest(shared);
    const DVec3 between = dvec3_add_scaled(dvec3_sub(dbox_centre(second), dbox_centre(first)),
                                           dvec3(0.8, 0.5, 0.3), 0x1p-30 * size);
    const DVec3 across = dvec3_cross(between, dvec3(-0.3947, 0.7151, -0.5769));
    const double apart = dvec3_length(between), width = dvec3_length(across);
    Fan fans[2];
    for (int side = 0; side < 2; side++) {
        fans[side] = fan_for(&args->bodies.colliders.at[bodies[side]], dbox_centre(both),
                             dvec3_scale(across, size / width), dvec3_scale(between, size / apart));
    }
    if (width > 0 && fans_find_contact(args, pair, fans, size, (float)(apart / size))) {
        note_contact(args, contact_owner(args, pair), pair);
    }
}
