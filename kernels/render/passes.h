// What lies at each pixel's centre. Nothing here is ever blended.
#pragma once

#include "kernels/render/band.h"

typedef enum Pass {
    PASS_COLOR,
    PASS_DEPTH,
    PASS_NORMAL,
    PASS_INSTANCE,
    PASS_LABEL,
    PASS_TRIANGLE,
    PASS_COUNT,
} Pass;

// The band's rows of each; those that are NULL are left out.
typedef struct Passes {
    Band band;
    DeviceF32 depths;
    DeviceVec3 normals;
    DeviceI32 instances, labels, triangles;
} Passes;

PORTABLE void trace_passes(const Passes *args, uint32_t index) {
    const Band *band = &args->band;
    Pixel pixel;
    if (!band_pixel(band, index, &pixel)) {
        return;
    }
    const ViewRay ray = view_ray(&band->view, (float)pixel.x, (float)pixel.y);
    const Hit hit = band_trace(band, ray);
    const bool missed = hit.instance == NO_HIT;
    const size_t offset = band_offset(band, pixel);
    if (args->depths.at) {
        args->depths.at[offset] = band->view.start + hit.t;
    }
    if (args->normals.at) {
        const Vec3 none = vec3(0, 0, 0), wound = missed ? none : hit_normal(&band->top_level, &hit);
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

// One pass as a picture's pixels, in which 0 is a miss. One source is set, and one target.
typedef struct PassPacking {
    DeviceF32 depths;
    float depth_scale;
    DeviceVec3 normals;
    DeviceI32 ids;
    DeviceU16 greys;
    DeviceColors colors;
} PassPacking;

PORTABLE uint8_t byte_of_component(float component) {
    return (uint8_t)fmaf(clamp_f32(component, -1, 1), 127.5F, 128);
}

PORTABLE void pack_pass(const PassPacking *args, uint32_t index) {
    Color color = {0, 0, 0, 255};
    if (args->depths.at) {
        const float depth = args->depths.at[index];
        args->greys.at[index] =
            depth < INFINITY ? (uint16_t)rintf(clamp_f32(depth * args->depth_scale, 1, UINT16_MAX)) : 0;
    } else if (args->normals.at) {
        const Vec3 normal = args->normals.at[index];
        const Color seen = {byte_of_component(normal.x), byte_of_component(normal.y),
                            byte_of_component(normal.z), 255};
        args->colors.at[index] = vec3_largest(normal) > 0 ? seen : color;
    } else if (args->greys.at) {
        args->greys.at[index] = (uint16_t)(args->ids.at[index] + 1);
    } else {
        const uint32_t number = (uint32_t)args->ids.at[index] + 1;
        color.r = (uint8_t)(number >> 16);
        color.g = (uint8_t)(number >> 8);
        color.b = (uint8_t)number;
        args->colors.at[index] = color;
    }
}
