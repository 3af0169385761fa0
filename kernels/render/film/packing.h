// One pass as a picture's pixels, in which 0 is a miss.
#pragma once

#include "kernels/render/film/film.h"
#include "kernels/render/surface/texture.h"

typedef struct PassPacking {
    Pass pass;
    DeviceF32 reals; // the pass, if it is of floats;
    DeviceI32 ids;   // or else
    float depth_scale;
    DeviceU16 greys; // one of these two is set
    DeviceColors colors;
} PassPacking;

PORTABLE uint8_t byte_of_component(float component) {
    return (uint8_t)fmaf(clamp_f32(component, -1, 1), 127.5F, 128);
}

PORTABLE Color packed_color(const PassPacking *args, size_t index) {
    if (args->pass == PASS_TRIANGLE) {
        const uint32_t number = (uint32_t)args->ids.at[index] + 1;
        const Color id = {(uint8_t)(number >> 16), (uint8_t)(number >> 8), (uint8_t)number, 255};
        return id;
    }
    if (args->pass == PASS_UV) {
        const Color uv = {byte_of_share(args->reals.at[2 * index]),
                          byte_of_share(args->reals.at[2 * index + 1]), 0, 255};
        return uv;
    }
    const Vec3 value = ((const Vec3 *)args->reals.at)[index];
    if (args->pass == PASS_RADIANCE || args->pass == PASS_ALBEDO) {
        return color_of_linear(value, 255);
    }
    const Color none = {0, 0, 0, 255};
    const Color normal = {byte_of_component(value.x), byte_of_component(value.y), byte_of_component(value.z),
                          255};
    return vec3_largest(value) > 0 ? normal : none;
}

PORTABLE void pack_pass(const PassPacking *args, uint32_t index) {
    if (args->colors.at) {
        args->colors.at[index] = packed_color(args, index);
    } else if (args->pass == PASS_DEPTH) {
        const float depth = args->reals.at[index];
        args->greys.at[index] =
            depth < INFINITY ? (uint16_t)rintf(clamp_f32(depth * args->depth_scale, 1, UINT16_MAX)) : 0;
    } else if (args->pass == PASS_VALUE) {
        const float value = args->reals.at[index];
        args->greys.at[index] = isnan(value) ? 0 : (uint16_t)rintf(clamp_f32(value + 32768, 1, UINT16_MAX));
    } else if (args->pass == PASS_ALPHA) {
        args->greys.at[index] = (uint16_t)rintf(args->reals.at[index] * UINT16_MAX);
    } else {
        args->greys.at[index] = (uint16_t)(args->ids.at[index] + 1);
    }
}
