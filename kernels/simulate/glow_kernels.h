// Points as stars: each adds a small halo of light to the picture. The sums are whole numbers, so their order
// does not matter.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/geometry/camera.h"
#include "kernels/maths/float32.h"
#include "kernels/render/film/display.h"

#define GLOW_UNIT 0x1p28F

typedef struct Glowing {
    DeviceVec3 positions;
    DeviceColors colors; // or NULL
    uint32_t first;
    uint32_t first_blue; // without colours, those before it are amber; or 0 for a mixture

    Projector projector;
    int32_t width, height;

    float core, peak; // a star's radius in pixels, and the light at its centre
    int32_t reach;    // of its halo, in pixels
    DeviceU64 light;  // red, green and blue for each pixel

    Display display;
    DeviceColors pixels;
} Glowing;

PORTABLE Vec3 star_color(const Glowing *args, uint32_t star) {
    if (args->colors.at) {
        return linear_of_color(args->colors.at[star]);
    }
    const float chance = random_unit(0, star);
    const float blue = args->first_blue ? fmaf(0.125F, chance, star < args->first_blue ? 0 : 0.875F) : chance;
    const Vec3 tint = blue < 0.5F ? vec3(1, 0.4F, 0.1F) : vec3(0.14F, 0.4F, 1);
    return light_mixed(vec3(1, 0.95F, 0.9F), tint, fabsf(2 * blue - 1));
}

// One row of one star.
PORTABLE void glow_add(const Glowing *args, uint32_t index) {
    const uint32_t side = 2 * (uint32_t)args->reach + 1, star = args->first + index / side;
    const Vec2 place = project_point(&args->projector, vec3_widen(args->positions.at[star]));
    const float x = place.x, y = place.y, reach = (float)args->reach;
    if (!(x > -reach && x < (float)args->width + reach && y > -reach && y < (float)args->height + reach)) {
        return;
    }
    const int32_t row = (int32_t)rintf(y) + (int32_t)(index % side) - args->reach, middle = (int32_t)rintf(x);
    if (row < 0 || row >= args->height) {
        return;
    }
    const Vec3 color = vec3_scale(star_color(args, star), args->peak * GLOW_UNIT);
    const int32_t last = min_i32(middle + args->reach, args->width - 1);
    for (int32_t column = max_i32(middle - args->reach, 0); column <= last; column++) {
        const float across = (float)column - x, down = (float)row - y,
                    square = fmaf(across, across, down * down);
        const float fade = 1 - square / (reach * reach);
        if (fade > 0) {
            const float spread = 1 + square / (args->core * args->core);
            const Vec3 light = vec3_scale(color, fade * fade / (spread * sqrtf(spread)));
            uint64_t *sums = args->light.at + 3 * ((size_t)row * (size_t)args->width + (size_t)column);
            atomic_add_u64(&sums[0], (uint32_t)light.x);
            atomic_add_u64(&sums[1], (uint32_t)light.y);
            atomic_add_u64(&sums[2], (uint32_t)light.z);
        }
    }
}

// Each channel saturates by itself, so a dense core turns white, as on a photograph.
PORTABLE float glow_tone(const Display *display, uint64_t sum) {
    const float light = (float)sum * (display->gain / GLOW_UNIT);
    return display->tone == TONE_NONE ? min_f32(light, 1) : 1 - 1 / (1 + light);
}

PORTABLE void glow_develop(const Glowing *args, uint32_t index) {
    const size_t pixel = (size_t)args->first + index;
    const uint64_t *sums = args->light.at + 3 * pixel;
    const Display *display = &args->display;
    const Vec3 light =
        vec3(glow_tone(display, sums[0]), glow_tone(display, sums[1]), glow_tone(display, sums[2]));
    const float alpha = vec3_largest(light);
    args->pixels.at[pixel] =
        alpha == 0 ? display->background
        : display->background.a
            ? color_of_linear(vec3_add_scaled(light, linear_of_color(display->background), 1 - alpha), 255)
            : color_of_linear(vec3_scale(light, 1 / alpha), (uint8_t)fmaf(alpha, 255, 0.5F));
}
