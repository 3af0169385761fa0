// Equirectangular images of the sky. Directions are in the sky's own axes: y is up, the top row looks along
// it, and the middle column looks along x.
#pragma once

#include "kernels/maths/srgb.h"
#include "kernels/render/image.h"
#include "kernels/render/light/distribution.h"
#include "kernels/render/sampling.h"

// Brighter texels are held at this, so that sums of light stay finite.
#define BRIGHTEST_TEXEL 1e12F

typedef struct Panorama {
    DeviceVec3 texels;
    uint32_t width, height;
} Panorama;

// A place has both coordinates from 0 to 1, from the top left corner.
PORTABLE Vec3 panorama_direction(Vec2 place) {
    const SinCos32 around = sincos_turns(place.x - 0.5F), down = sincos_turns(0.5F * place.y);
    return vec3(down.sin * around.cos, down.cos, down.sin * around.sin);
}

PORTABLE float horizontal_length(Vec3 direction) {
    return sqrtf(fmaf(direction.x, direction.x, direction.z * direction.z));
}

PORTABLE Vec2 panorama_place(Vec3 direction) {
    const Vec2 place = {
        clamp_f32(fmaf(atan2_f32(direction.z, direction.x), 0.5F / PI_F32, 0.5F), 0, JUST_UNDER_ONE),
        clamp_f32(atan2_f32(horizontal_length(direction), direction.y) * (1 / PI_F32), 0, JUST_UNDER_ONE)};
    return place;
}

// Columns wrap, from one before the first to one after the last.
PORTABLE Vec3 panorama_texel(const Panorama *panorama, int32_t x, uint32_t y) {
    const int32_t width = (int32_t)panorama->width, column = x < 0 ? width - 1 : x < width ? x : 0;
    return panorama->texels.at[(size_t)y * panorama->width + column];
}

// In proportion to a texel's solid angle.
PORTABLE float row_sine(const Panorama *panorama, uint32_t y) {
    return sincos_turns(0.5F * ((float)y + 0.5F) / (float)panorama->height).sin;
}

// The four texels around a place, blended: their light, and the weights by which they are sampled.
typedef struct PanoramaBlend {
    Vec3 light;
    float weight;
} PanoramaBlend;

PORTABLE PanoramaBlend panorama_blend(const Panorama *panorama, Vec2 place) {
    const float x = fmaf(place.x, (float)panorama->width, -0.5F),
                y = fmaf(place.y, (float)panorama->height, -0.5F);
    const int32_t left = (int32_t)floorf(x);
    PanoramaBlend blend = {{0, 0, 0}, 0};
    for (int32_t down = 0; down < 2; down++) {
        const uint32_t row = (uint32_t)clamp_i32((int32_t)floorf(y) + down, 0, (int32_t)panorama->height - 1);
        const Vec3 light = light_mixed(panorama_texel(panorama, left, row),
                                       panorama_texel(panorama, left + 1, row), x - floorf(x));
        const float share = down ? y - floorf(y) : 1 - (y - floorf(y));
        blend.light = vec3_add_scaled(blend.light, light, share);
        blend.weight = fmaf(brightness(light) * row_sine(panorama, row), share, blend.weight);
    }
    return blend;
}

// From -1 to 1, with a density that falls in straight lines from 0.
PORTABLE float tent_offset(float random) {
    return random < 0.5F ? sqrtf(2 * random) - 1 : 1 - sqrtf(2 - 2 * random);
}

// Spreading each texel's samples over a tent makes their density the blend of the weights, exactly.
PORTABLE Vec2 panorama_sample(const Panorama *panorama, const Distribution *texels, Vec2 random) {
    const Pick row = distribution_pick(texels, 0, panorama->height, panorama->width, random.y);
    const Pick column = distribution_pick(texels, row.item * panorama->width, panorama->width, 1, random.x);
    const float y = fabsf((float)row.item + 0.5F + tent_offset(row.rest)) / (float)panorama->height;
    const Vec2 place = {((float)column.item + 0.5F + tent_offset(column.rest)) / (float)panorama->width,
                        y > 1 ? 2 - y : y};
    return place;
}

PORTABLE Vec3 texel_direction(const Panorama *panorama, uint32_t x, uint32_t y) {
    const Vec2 place = {((float)x + 0.5F) / (float)panorama->width,
                        ((float)y + 0.5F) / (float)panorama->height};
    return panorama_direction(place);
}

typedef struct PanoramaMaking {
    ImageValues image;
    Panorama source, made;
    DeviceF32 weights;
    float alpha; // of the reflection that a blur stands for; 1 for a matte surface's
} PanoramaMaking;

// What is negative, infinite or NaN gives no light.
PORTABLE float usable_light(float value) {
    return value > 0 && value < INFINITY ? min_f32(value, BRIGHTEST_TEXEL) : 0;
}

PORTABLE void read_panorama(const PanoramaMaking *args, uint32_t texel) {
    const Vec3 light = image_light(&args->image, texel);
    args->made.texels.at[texel] = vec3(usable_light(light.x), usable_light(light.y), usable_light(light.z));
}

PORTABLE void weigh_panorama(const PanoramaMaking *args, uint32_t texel) {
    args->weights.at[texel] =
        brightness(args->source.texels.at[texel]) * row_sine(&args->source, texel / args->source.width);
}

// Each texel becomes the mean of those that it covers, or of the nearest.
PORTABLE void resize_panorama(const PanoramaMaking *args, uint32_t texel) {
    const Panorama *source = &args->source, *made = &args->made;
    const uint64_t column = texel % made->width, row = texel / made->width;
    const uint64_t left = column * source->width / made->width, top = row * source->height / made->height;
    const uint64_t right = max_u64((column + 1) * source->width / made->width, left + 1);
    const uint64_t bottom = max_u64((row + 1) * source->height / made->height, top + 1);
    Vec3 sum = grey(0);
    float total = 0;
    for (uint64_t y = top; y < bottom; y++) {
        const float sine = row_sine(source, (uint32_t)y);
        for (uint64_t x = left; x < right; x++) {
            sum = vec3_add_scaled(sum, source->texels.at[y * source->width + x], sine);
            total += sine;
        }
    }
    made->texels.at[texel] = vec3_scale(sum, 1 / total);
}

// What a surface that faces the texel reflects straight back: Karis 2013, "Real shading in Unreal Engine 4".
PORTABLE void blur_panorama(const PanoramaMaking *args, uint32_t texel) {
    const Panorama *source = &args->source;
    const Vec3 normal = texel_direction(&args->made, texel % args->made.width, texel / args->made.width);
    const SinCos32 step = sincos_turns(1 / (float)source->width);
    const float narrowing = 0.5F * fmaf(args->alpha, args->alpha, -1);
    Vec3 sum = grey(0);
    float total = 0;
    for (uint32_t y = 0; y < source->height; y++) {
        Vec3 toward = texel_direction(source, 0, y);
        const float sine = row_sine(source, y);
        for (uint32_t x = 0; x < source->width; x++) {
            const float cosine = max_f32(vec3_dot(normal, toward), 0), root = fmaf(1 + cosine, narrowing, 1);
            const float weight = sine * cosine / (root * root);
            sum = vec3_add_scaled(sum, source->texels.at[y * source->width + x], weight);
            total += weight;
            toward = vec3(toward.x * step.cos - toward.z * step.sin, toward.y,
                          toward.x * step.sin + toward.z * step.cos);
        }
    }
    args->made.texels.at[texel] = vec3_scale(sum, 1 / total);
}
