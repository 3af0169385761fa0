// These kernels compute the pixels of each view of a canvas.
#pragma once

#include "kernels/flow/streaks.h"

typedef enum FlowView { FLOW_PARTICLES, FLOW_LEVEL, FLOW_FORCE, FLOW_CAMERA } FlowView;

// The glow around bright streaks: their light in squares of pixels, blurred.
typedef struct Glow {
    int32_t square, width, height;
    DeviceVec3 light;
} Glow;

typedef struct Painting {
    FlowView view;
    Lighting lighting;
    float exposure;
    Glow glow;
    uint32_t first_pixel;
    DeviceColors pixels;
} Painting;

// Bright light goes to white, as on film, and never quite gets there.
PORTABLE Vec3 develop(Vec3 light) {
    const float spill = 0.02F * (light.x + light.y + light.z);
    const Vec3 sum = {light.x + spill, light.y + spill, light.z + spill};
    return vec3(sum.x / (1 + sum.x), sum.y / (1 + sum.y), sum.z / (1 + sum.z));
}

// For each square.
PORTABLE void gather_glow(const Painting *args, uint32_t index) {
    const Lighting *lighting = &args->lighting;
    const int32_t square = args->glow.square;
    const int32_t left = (int32_t)index % args->glow.width * square,
                  top = (int32_t)index / args->glow.width * square;
    const int32_t right = min_i32(left + square, lighting->width),
                  bottom = min_i32(top + square, lighting->height);
    Vec3 sum = {0, 0, 0};
    for (int32_t y = top; y < bottom; y++) {
        for (int32_t x = left; x < right; x++) {
            sum = vec3_add(sum, light_at(lighting, (uint32_t)(y * lighting->width + x)));
        }
    }
    args->glow.light.at[index] =
        develop(vec3_scale(sum, args->exposure / (float)((right - left) * (bottom - top))));
}

PORTABLE Vec3 glow_at(const Glow *glow, int32_t x, int32_t y) {
    return glow->light.at[clamp_i32(y, 0, glow->height - 1) * glow->width + clamp_i32(x, 0, glow->width - 1)];
}

typedef struct Blurring {
    Glow glow;
    int32_t across, down; // one is 1, the other 0
    DeviceVec3 blurred;
} Blurring;

// For each square.
PORTABLE void blur_glow(const Blurring *args, uint32_t index) {
    const int32_t radius = 4;
    const int32_t x = (int32_t)index % args->glow.width, y = (int32_t)index / args->glow.width;
    Vec3 sum = {0, 0, 0};
    for (int32_t offset = 1 - radius; offset < radius; offset++) {
        sum = vec3_add_scaled(sum, glow_at(&args->glow, x + offset * args->across, y + offset * args->down),
                              ((float)radius - fabsf((float)offset)) / (float)(radius * radius));
    }
    args->blurred.at[index] = sum;
}

// Where a pixel's centre lies among the centres of squares of `size` pixels.
typedef struct Between {
    int32_t before;
    float share;
} Between;

PORTABLE Between between_centres(int32_t pixel, int32_t size) {
    const float place = ((float)pixel + 0.5F) / (float)size - 0.5F;
    const Between between = {(int32_t)floorf(place), place - floorf(place)};
    return between;
}

PORTABLE Vec3 smooth_glow(const Glow *glow, int32_t pixel_x, int32_t pixel_y) {
    const Between x = between_centres(pixel_x, glow->square), y = between_centres(pixel_y, glow->square);
    return light_mixed(
        light_mixed(glow_at(glow, x.before, y.before), glow_at(glow, x.before + 1, y.before), x.share),
        light_mixed(glow_at(glow, x.before, y.before + 1), glow_at(glow, x.before + 1, y.before + 1),
                    x.share),
        y.share);
}

PORTABLE float smooth_level(const Lighting *args, int32_t pixel_x, int32_t pixel_y) {
    const FlowRules *rules = &args->rules;
    const Between x = between_centres(pixel_x, args->scale), y = between_centres(pixel_y, args->scale);
    const float *above = &args->state.levels.at[max_i32(y.before, 0) * rules->width];
    const float *below = &args->state.levels.at[min_i32(y.before + 1, rules->height - 1) * rules->width];
    const int32_t left = max_i32(x.before, 0), right = min_i32(x.before + 1, rules->width - 1);
    const float upper = above[left] + (above[right] - above[left]) * x.share;
    return upper + (below[left] + (below[right] - below[left]) * x.share - upper) * y.share;
}

// Night blue, and a little deeper where the camera sees something dark.
PORTABLE Vec3 backdrop(const Lighting *args, int32_t x, int32_t y) {
    return light_mixed(vec3(0.003F, 0.0045F, 0.014F), vec3(0.0006F, 0.0008F, 0.003F),
                       smooth_level(args, x, y));
}

PORTABLE Color particles_pixel(const Painting *args, int32_t x, int32_t y) {
    const Lighting *lighting = &args->lighting;
    const Vec3 around = vec3_add_scaled(backdrop(lighting, x, y), smooth_glow(&args->glow, x, y), 0.16F);
    const Vec3 own = light_at(lighting, (uint32_t)(y * lighting->width + x));
    return color_of_linear(develop(vec3_add_scaled(around, own, args->exposure)), UINT8_MAX);
}

// An arrow fills each tile, and shows the force on the cell at the tile's middle.
PORTABLE Color force_pixel(const Lighting *args, int32_t x, int32_t y) {
    const int32_t tile = max_i32(max_i32(args->width, args->height) / 54, 12);
    const int32_t middle_x = x / tile * tile + tile / 2, middle_y = y / tile * tile + tile / 2;
    const int32_t cell = min_i32(middle_y, args->height - 1) / args->scale * args->rules.width +
                         min_i32(middle_x, args->width - 1) / args->scale;
    const Vec2 force = args->state.forces.at[cell];
    const float strength = vec2_length(force), size = sqrtf(min_f32(2 * strength, 1));
    const Vec2 heading = strength > 1e-9F ? vec2_scale(force, 1 / strength) : vec2(1, 0);
    const Vec2 offset = {(float)(x - middle_x) + 0.5F, (float)(y - middle_y) + 0.5F};
    const float along = vec2_dot(offset, heading),
                across = fabsf(offset.x * heading.y - offset.y * heading.x);
    // How far the pixel is inside the shaft, and inside the head, whose sides rise by 5 in 12.
    const float tip = 0.46F * (float)tile * size, neck = 0.1F * tip;
    const float shaft = min_f32(0.035F * (float)tile - across, min_f32(along + tip, neck + 1 - along));
    const float head = min_f32(along - neck, (5 * (tip - along) - 12 * across) / 13);
    const float cover = clamp_f32(max_f32(shaft, head) + 0.5F, 0, 1);
    const Vec3 ground =
        light_mixed(vec3(0.003F, 0.0045F, 0.014F), vec3(0.022F, 0.028F, 0.06F), smooth_level(args, x, y));
    return color_of_linear(
        light_mixed(ground, hue_of_direction(heading), cover * (0.1F + 0.9F * size * size)), UINT8_MAX);
}

// For each pixel from the first on. Those of the level are single bytes.
PORTABLE void paint_view(const Painting *args, uint32_t index) {
    const Lighting *lighting = &args->lighting;
    const uint32_t pixel = args->first_pixel + index, width = (uint32_t)lighting->width;
    const int32_t x = (int32_t)(pixel % width), y = (int32_t)(pixel / width), scale = lighting->scale;
    if (args->view == FLOW_LEVEL) {
        ((uint8_t *)args->pixels.at)[index] = (uint8_t)(smooth_level(lighting, x, y) * UINT8_MAX + 0.5F);
    } else {
        args->pixels.at[index] =
            args->view == FLOW_PARTICLES ? particles_pixel(args, x, y)
            : args->view == FLOW_FORCE
                ? force_pixel(lighting, x, y)
                : lighting->state.frame.at[y / scale * lighting->rules.width + x / scale];
    }
}
