// What lies at each pixel's centre. Nothing here is ever blended.
#pragma once

#include "kernels/render/band.h"

// The band's rows of each; those that are NULL are left out.
typedef struct Passes {
    Band band;
    DeviceF32 depths;
    DeviceVec3 normals;
    DeviceI32 instances, labels, triangles;
    DeviceVec3 albedos, shading_normals;
    DeviceVec2 uvs;
} Passes;

PORTABLE void trace_passes(const Passes *args, uint32_t index) {
    const Band *band = &args->band;
    Pixel pixel;
    if (!band_pixel(band, index, &pixel)) {
        return;
    }
    const ViewRay ray = view_ray(&band->view, (float)pixel.x, (float)pixel.y);
    const Hit hit = band_trace(band, ray, plain_sight());
    const bool missed = hit.instance == NO_HIT;
    const size_t offset = band_offset(band, pixel);
    if (args->depths.at) {
        args->depths.at[offset] = band->view.start + hit.t;
    }
    if (args->normals.at) {
        const Vec3 none = vec3(0, 0, 0), wound = missed ? none : seen_normal(&band->top_level, &hit);
        args->normals.at[offset] = vec3_dot(wound, ray.direction) > 0 ? vec3_sub(none, wound) : wound;
    }
    if (args->instances.at) {
        args->instances.at[offset] = (int32_t)hit.instance;
    }
    if (args->labels.at) {
        args->labels.at[offset] = missed ? -1 : top_level_placement(&band->top_level, hit.instance)->label;
    }
    if (args->triangles.at) {
        args->triangles.at[offset] = (int32_t)hit.triangle;
    }
}

PORTABLE void trace_material_passes(const Passes *args, uint32_t index) {
    const Band *band = &args->band;
    Pixel pixel;
    if (!band_pixel(band, index, &pixel)) {
        return;
    }
    const ViewRay ray = view_ray(&band->view, (float)pixel.x, (float)pixel.y);
    const Hit hit = band_trace(band, ray, plain_sight());
    Vec3 albedo = grey(0), normal = grey(0);
    Vec2 uv = {0, 0};
    if (hit.instance != NO_HIT) {
        const Coating coating = coating_of(&band->top_level, &band->looks, &hit);
        const SurfaceHit surface = surface_of_hit(&band->top_level, coating.look->corners, ray, &hit);
        const Footprint footprint = pixel_footprint(band, ray, &hit, hit.t);
        const LocalMaterial material =
            material_at(&band->top_level, &coating, &hit, ray.direction, surface.normal, &footprint);
        albedo = material.color;
        normal = material.normal;
        uv = paint_uv(&coating.look->paint, 0, hit.triangle, footprint.weights);
    }
    const size_t offset = band_offset(band, pixel);
    if (args->albedos.at) {
        args->albedos.at[offset] = albedo;
    }
    if (args->shading_normals.at) {
        args->shading_normals.at[offset] = normal;
    }
    if (args->uvs.at) {
        args->uvs.at[offset] = uv;
    }
}
