// These kernels draw particles as streaks of light. Light is accumulated in integers, so the result does not
// depend on the order of the additions.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/flow/state.h"
#include "kernels/maths/srgb.h"

// A pixel's red, green and blue share a word. A channel that reaches its top bit marks the pixel as burnt
// out, before it can spill into the next.
enum { CHANNEL_BITS = 21, FULL_LIGHT = 8192, BURNT_LIGHT = 1 << (CHANNEL_BITS - 1) };

enum { STREAK_CELLS = 15 }; // how long a streak is at a cell a step

typedef struct Lighting {
    FlowRules rules;
    FlowState state;
    int32_t scale, width, height; // pixels to a cell, and of the picture
    float gain;                   // at most 1
    DeviceU64 light;              // by pixel; zeros to begin with
    DeviceU32 burnt;              // a bit for each
    uint32_t first_particle;      // those before it are drawn
} Lighting;

// Round the colour wheel as a direction of length 1 turns: teal, blue, magenta, amber.
PORTABLE Vec3 hue_of_direction(Vec2 direction) {
    const Vec3 root = {0.66F + 0.34F * (-0.95F * direction.x - 0.3F * direction.y),
                       0.60F + 0.27F * (0.6F * direction.x - 0.8F * direction.y),
                       0.70F + 0.30F * (0.45F * direction.x + 0.89F * direction.y)};
    return light_filtered(root, root);
}

// The frame's colour made fit to shine, since it is to the dark parts that particles go: brighter, and more
// saturated. Where it has little colour to give, the particle's heading tints it.
PORTABLE Vec3 particle_light(Color color, Vec2 heading) {
    const Vec3 linear = linear_of_color(color);
    const float strongest = vec3_largest(linear), weakest = min_f32(linear.x, min_f32(linear.y, linear.z));
    const float tint = 0.01F + 1.5F * weakest * weakest / (strongest + 0.01F);
    const Vec3 vivid = vec3_add_scaled(linear, vec3(1, 1, 1), -0.7F * weakest);
    const Vec3 hue = vec3_add_scaled(vivid, hue_of_direction(heading), tint);
    return vec3_scale(hue, (color.a ? 0.45F + 0.55F * sqrtf(strongest) : 1.7F) / vec3_largest(hue));
}

PORTABLE void add_light(const Lighting *args, int32_t x, int32_t y, Vec3 light, float share) {
    if (x < 0 || y < 0 || x >= args->width || y >= args->height) {
        return;
    }
    const uint64_t red = (uint32_t)(light.x * share), green = (uint32_t)(light.y * share);
    const uint64_t blue = (uint32_t)(light.z * share), burnt = BURNT_LIGHT;
    const uint64_t added = (blue << CHANNEL_BITS | green) << CHANNEL_BITS | red;
    const uint32_t pixel = (uint32_t)(y * args->width + x);
    if (added && (atomic_add_u64(&args->light.at[pixel], added) + added) &
                     ((burnt << CHANNEL_BITS | burnt) << CHANNEL_BITS | burnt)) {
        atomic_or_u32(&args->burnt.at[pixel / 32], 1U << pixel % 32);
    }
}

// Xiaolin Wu's line: each column that it crosses, or each row if it is steep, shares its light between two
// pixels. It dims towards its tail.
PORTABLE void add_streak(const Lighting *args, Vec2 head, Vec2 heading, float length, Vec3 light) {
    const bool steep = fabsf(heading.y) > fabsf(heading.x);
    const float along = steep ? heading.y : heading.x, slope = (steep ? heading.x : heading.y) / along;
    const float front = (steep ? head.y : head.x), side = (steep ? head.x : head.y) - 0.5F;
    const float span = along * length, low = min_f32(front, front - span),
                high = max_f32(front, front - span);
    const Vec3 column_light = vec3_scale(light, (float)FULL_LIGHT / fabsf(along));
    for (int32_t column = (int32_t)floorf(low); (float)column < high; column++) {
        const float from = max_f32((float)column, low), to = min_f32((float)column + 1, high);
        const float ahead = (from + to) * 0.5F - front, across = side + slope * ahead;
        const float share = (to - from) * max_f32(1 + ahead / span, 0), beyond = across - floorf(across);
        const int32_t row = (int32_t)floorf(across);
        add_light(args, steep ? row : column, steep ? column : row, column_light, share * (1 - beyond));
        add_light(args, steep ? row + 1 : column, steep ? column : row + 1, column_light, share * beyond);
    }
}

// For each particle from the first on.
PORTABLE void draw_streaks(const Lighting *args, uint32_t offset) {
    const uint32_t index = args->first_particle + offset;
    const FlowRules *rules = &args->rules;
    const Motion motion = args->state.motions.at[index];
    const float pace = vec2_length(motion.velocity), scale = (float)args->scale;
    const Vec2 heading = pace > 1e-9F ? vec2_scale(motion.velocity, 1 / pace) : vec2(1, 0);
    // The root lets slow particles show their heading too.
    const float haste = min_f32(sqrtf(pace * rules->speed), 1.5F), cells = haste * (float)STREAK_CELLS;
    // It fades in and out, so that nothing pops. A few particles outshine the rest, which gives depth, and so
    // do those that are fast or on a dark shape.
    const float life = ((float)args->state.ages.at[index] + 0.5F) / (float)rules->lifetime;
    const float level = args->state.levels.at[cell_at(rules, motion.place)];
    const float luck = 0.06F / (random_unit(0, index) + 0.012F);
    const float brightness = args->gain * min_f32(8 * life * (1 - life), 1) * luck * (0.25F + 0.5F * haste) *
                             (0.45F + 0.55F * level);
    add_streak(args, vec2_scale(motion.place, scale), heading, cells * scale + 1.5F,
               vec3_scale(particle_light(args->state.colors.at[index], heading), brightness));
}

PORTABLE Vec3 light_at(const Lighting *args, uint32_t pixel) {
    if (args->burnt.at[pixel / 32] >> pixel % 32 & 1) {
        return vec3_scale(vec3(1, 1, 1), (float)BURNT_LIGHT / (float)FULL_LIGHT);
    }
    const uint64_t word = args->light.at[pixel], mask = (1 << CHANNEL_BITS) - 1;
    return vec3_scale(vec3((float)(uint32_t)(word & mask), (float)(uint32_t)(word >> CHANNEL_BITS & mask),
                           (float)(uint32_t)(word >> 2 * CHANNEL_BITS)),
                      1.0F / (float)FULL_LIGHT);
}
