// Light is added and averaged as linear RGB, and stored as sRGB bytes. The two curves are Chebyshev fits in
// roots of their argument, good to a fiftieth of a byte's step, so every byte survives the round trip.
#pragma once

#include "kernels/geometry/mesh.h"

PORTABLE float linear_of_srgb(uint8_t byte) {
    if (byte <= 10) {
        return (float)byte * (1 / (255 * 12.92F));
    }
    const float base = fmaf((float)byte, 1 / (255 * 1.055F), 0.055F / 1.055F), root = sqrtf(base);
    const float high = fmaf(fmaf(-0.08328739F, root, 0.31150321F), root, -0.53003019F);
    return base * base * fmaf(fmaf(high, root, 1.25728769F), root, 0.04450670F);
}

PORTABLE uint8_t srgb_of_linear(float light) {
    const float clamped = clamp_f32(light, 0, 1), root = sqrtf(sqrtf(clamped));
    const float high = fmaf(fmaf(0.07649250F, root, -0.32343168F), root, 1.11208961F);
    const float curved = fmaf(fmaf(high, root, 0.19995362F), root, -0.06508131F);
    return (uint8_t)fmaf(clamped <= 0.0031308F ? 12.92F * clamped : curved, 255, 0.5F);
}

PORTABLE Vec3 linear_of_color(Color color) {
    return vec3(linear_of_srgb(color.r), linear_of_srgb(color.g), linear_of_srgb(color.b));
}

PORTABLE Color color_of_linear(Vec3 light, uint8_t alpha) {
    const Color color = {srgb_of_linear(light.x), srgb_of_linear(light.y), srgb_of_linear(light.z), alpha};
    return color;
}

// `light` after it has met a surface of colour `filter`.
PORTABLE Vec3 light_filtered(Vec3 light, Vec3 filter) {
    return vec3(light.x * filter.x, light.y * filter.y, light.z * filter.z);
}

PORTABLE Vec3 light_mixed(Vec3 from, Vec3 to, float share) {
    return vec3_add_scaled(from, vec3_sub(to, from), share);
}
