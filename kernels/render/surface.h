// From a hit to what shading needs to know of the surface there.
#pragma once

#include "kernels/render/band.h"
#include "kernels/render/corners.h"
#include "kernels/render/look.h"

// A place that the camera sees, in top-level space. Both normals are on the camera's side, so winding is no
// matter.
typedef struct SurfaceHit {
    ALIGNED(16) Vec3 position;
    float pixel_size;  // the length that a pixel spans here
    Vec3 normal;       // for shading
    uint32_t instance; // NO_HIT where the camera sees nothing
    Vec3 face;         // the triangle's own normal
    float bulge;       // how far above the triangle the smooth surface that its normals suggest lies
} SurfaceHit;

// A triangle's sides from its first corner, in the mesh's space, times a `scale` that brings them to about 1.
typedef struct Sides {
    Vec3 first, second;
    float scale;
} Sides;

PORTABLE Sides hit_sides(const TopLevel *top_level, const Hit *hit) {
    const Corners corners = hit_corners(top_level, hit);
    const Vec3 first = vec3_sub(corners.b, corners.a), second = vec3_sub(corners.c, corners.a);
    const float scale = 1 / max_f32(max_f32(vec3_largest(first), vec3_largest(second)), 1e-36F);
    const Sides sides = {vec3_scale(first, scale), vec3_scale(second, scale), scale};
    return sides;
}

// For vectors whose squares stay within float32. Zero stays zero.
PORTABLE Vec3 normalized(Vec3 v) {
    return vec3_scale(v, 1 / sqrtf(max_f32(vec3_dot(v, v), 1e-36F)));
}

PORTABLE SurfaceHit surface_of_nothing(void) {
    const SurfaceHit surface = {{0, 0, 0}, 0, {0, 0, 0}, NO_HIT, {0, 0, 0}, 0};
    return surface;
}

PORTABLE float view_spread(const View *view, const Hit *hit) {
    return view->orthographic ? 1 : view->start + hit->t;
}

// Shadow rays that left from a coarse mesh's own facets would outline them along the edge of its shadow. So
// they leave from above the corners' tangent planes: Hanika 2021, "Hacking the shadow terminator".
PORTABLE void smooth_surface(SurfaceHit *surface, const Placement *placement, const uint32_t corners[3],
                             const Hit *hit, const Sides *sides, Vec3 face) {
    const float weights[] = {1 - hit->u - hit->v, hit->u, hit->v};
    const Vec3 point = vec3_add_scaled(vec3_scale(sides->first, hit->u), sides->second, hit->v);
    const Vec3 from_corners[] = {point, vec3_sub(point, sides->first), vec3_sub(point, sides->second)};
    Vec3 mean = vec3(0, 0, 0);
    float bulge = 0;
    for (int corner = 0; corner < 3; corner++) {
        const Vec3 stored = normalized(corner_normal(corners[corner]));
        const float lean = vec3_dot(stored, face);
        const Vec3 normal = vec3_scale(stored, lean < 0 ? -1.0F : 1.0F);
        mean = vec3_add_scaled(mean, normal, weights[corner]);
        bulge += weights[corner] * fabsf(lean) * max_f32(-vec3_dot(from_corners[corner], normal), 0);
    }
    surface->normal = placement_normal_to_top_level(placement, mean);
    const float rise = vec3_dot(placement_direction_to_mesh(placement, surface->face), face);
    surface->bulge = rise > 0 ? bulge / (sides->scale * rise) : 0;
}

// `corners` are the mesh's, or NULL for faceted shading.
PORTABLE SurfaceHit surface_of_hit(const Band *band, DeviceU32 corners, ViewRay ray, const Hit *hit) {
    const Placement *placement = top_level_placement(&band->top_level, hit->instance);
    const Sides sides = hit_sides(&band->top_level, hit);
    const Vec3 wound = normalized(vec3_cross(sides.first, sides.second));
    const bool from_behind = vec3_dot(wound, placement_direction_to_mesh(placement, ray.direction)) > 0;
    const Vec3 face = vec3_scale(wound, from_behind ? -1.0F : 1.0F);
    SurfaceHit surface;
    surface.position = vec3_add_scaled(ray.origin, ray.direction, hit->t);
    surface.pixel_size = band->view.pixel_size * view_spread(&band->view, hit);
    surface.instance = hit->instance;
    surface.normal = surface.face = placement_normal_to_top_level(placement, face);
    surface.bulge = 0;
    if (corners.at) {
        smooth_surface(&surface, placement, &corners.at[3 * hit->triangle], hit, &sides, face);
    }
    return surface;
}

// The weights, with no steps: enough where there is no texture and no wireframe.
PORTABLE Footprint point_footprint(const Hit *hit) {
    const Footprint footprint = {{1 - hit->u - hit->v, hit->u, hit->v}, {0, 0, 0}, {0, 0, 0}};
    return footprint;
}

// Solves step = du first + dv second + dt direction, for a step to the neighbouring pixel's ray.
PORTABLE Footprint pixel_footprint(const Band *band, ViewRay ray, const Hit *hit) {
    const Placement *placement = top_level_placement(&band->top_level, hit->instance);
    const Sides sides = hit_sides(&band->top_level, hit);
    const Vec3 direction = vec3_unit(placement_direction_to_mesh(placement, ray.direction));
    const Vec3 for_u = vec3_cross(sides.second, direction), for_v = vec3_cross(direction, sides.first);
    const float volume = vec3_dot(sides.first, for_u), spread = view_spread(&band->view, hit);
    const float scale = sides.scale / (volume == 0 ? 1e-20F : volume);
    Vec3 steps[] = {band->view.across, band->view.down};
    for (int axis = 0; axis < 2; axis++) {
        const Vec3 step = placement_direction_to_mesh(placement, vec3_scale(steps[axis], spread));
        const float u = vec3_dot(step, for_u) * scale, v = vec3_dot(step, for_v) * scale;
        steps[axis] = vec3(-u - v, u, v);
    }
    const Footprint footprint = {point_footprint(hit).weights, steps[0], steps[1]};
    return footprint;
}
