// From a hit to what shading needs to know of the surface there.
#pragma once

#include "kernels/geometry/camera.h"
#include "kernels/rays/ray.h"
#include "kernels/render/sampling.h"
#include "kernels/render/surface/corners.h"
#include "kernels/render/surface/paint.h"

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

// A hit on the cap of a section (section/caps.h) has this for its leaf. Its u and v hold the cap's normal in
// the mesh's space, as a sphere's do, and it takes its material from the middle of its `triangle`.
#define CAP_LEAF UINT32_MAX

PORTABLE bool hit_is_cap(const Hit *hit) {
    return trait_is_compiled(TRAIT_SECTION) && hit->leaf == CAP_LEAF;
}

PORTABLE Sides hit_sides(const TopLevel *top_level, const Hit *hit) {
    if (hit_is_cap(hit)) {
        const Basis basis = basis_around(hit_direction(hit));
        const Sides sides = {basis.x, basis.y, 1};
        return sides;
    }
    const Corners corners = hit_corners(top_level, hit);
    const Vec3 first = vec3_sub(corners.b, corners.a), second = vec3_sub(corners.c, corners.a);
    const float scale = 1 / max_f32(max_f32(vec3_largest(first), vec3_largest(second)), 1e-36F);
    const Sides sides = {vec3_scale(first, scale), vec3_scale(second, scale), scale};
    return sides;
}

PORTABLE Vec3 hit_weights(const Hit *hit) {
    return hit_is_cap(hit) ? grey(1 / 3.0F) : vec3(1 - hit->u - hit->v, hit->u, hit->v);
}

// As hit_normal, also on a cap.
PORTABLE Vec3 seen_normal(const TopLevel *top_level, const Hit *hit) {
    return hit_is_cap(hit) ? placement_normal_to_top_level(top_level_placement(top_level, hit->instance),
                                                           hit_direction(hit))
                           : hit_normal(top_level, hit);
}

PORTABLE bool look_has_scalars(const Look *look) {
    return trait_is_compiled(TRAIT_SCALARS) && look->scalars.shares.at;
}

// The values are known only on the surface, so a cap is grey.
PORTABLE Vec3 hit_scalar_color(const Look *look, const Hit *hit) {
    return hit_is_cap(hit) ? grey(0.5F) : scalar_color(&look->scalars, hit->triangle, hit->u, hit->v);
}

// By the winding in the mesh's own space, so a mirrored instance keeps its outside.
PORTABLE bool hit_is_from_behind(const TopLevel *top_level, const Hit *hit, Vec3 direction) {
    const Sides sides = hit_sides(top_level, hit);
    return vec3_dot(normalized(vec3_cross(sides.first, sides.second)),
                    placement_direction_to_mesh(top_level_placement(top_level, hit->instance), direction)) >
           0;
}

// How far from a surface a ray must start so as not to meet it again, when a ray from `origin` found it.
PORTABLE float ray_clearance(const TopLevel *top_level, Vec3 origin) {
    return RAY_ROUNDING / 2 * (vec3_largest(origin) + top_level_reach(top_level));
}

PORTABLE SurfaceHit surface_of_nothing(void) {
    const SurfaceHit surface = {{0, 0, 0}, 0, {0, 0, 0}, NO_HIT, {0, 0, 0}, 0};
    return surface;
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

// `corners` are the mesh's, or NULL for faceted shading. It leaves the pixel's size 0.
PORTABLE SurfaceHit surface_of_hit(const TopLevel *top_level, DeviceU32 corners, ViewRay ray,
                                   const Hit *hit) {
    const Placement *placement = top_level_placement(top_level, hit->instance);
    const Sides sides = hit_sides(top_level, hit);
    const Vec3 wound = normalized(vec3_cross(sides.first, sides.second));
    const bool from_behind = hit_is_from_behind(top_level, hit, ray.direction);
    const Vec3 face = vec3_scale(wound, from_behind ? -1.0F : 1.0F);
    SurfaceHit surface;
    surface.position = vec3_add_scaled(ray.origin, ray.direction, hit->t);
    surface.pixel_size = 0;
    surface.instance = hit->instance;
    surface.normal = surface.face = placement_normal_to_top_level(placement, face);
    surface.bulge = 0;
    if (corners.at && !hit_is_cap(hit)) {
        smooth_surface(&surface, placement, &corners.at[3 * hit->triangle], hit, &sides, face);
    }
    return surface;
}

// The weights, with no steps: enough where there is no texture and no wireframe.
PORTABLE Footprint point_footprint(const Hit *hit) {
    const Footprint footprint = {hit_weights(hit), {0, 0, 0}, {0, 0, 0}};
    return footprint;
}
