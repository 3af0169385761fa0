// These kernels advance a flow canvas. Each implements one of the rules in docs/internals/canvas.md.
#pragma once

#include "kernels/flow/state.h"

typedef struct Stepping {
    FlowRules rules;
    FlowState state;
    DeviceVec2 swirl;
    DeviceF32 next_levels;
} Stepping;

// Puts a particle at rest at a place that the seed, the step and its number decide. Returns 16 more random
// bits.
PORTABLE uint32_t start_particle(const Stepping *args, uint32_t index) {
    const FlowRules *rules = &args->rules;
    const uint64_t bits = random_bits(rules->seed, args->state.steps << 32 | index);
    const Motion motion = {{(float)(uint32_t)(bits >> 40) * 0x1p-24F * (float)rules->width,
                            (float)(uint32_t)(bits >> 16 & 0xFFFFFF) * 0x1p-24F * (float)rules->height},
                           {0, 0}};
    args->state.motions.at[index] = motion;
    args->state.colors.at[index] = args->state.frame.at[cell_at(rules, motion.place)];
    return (uint32_t)bits & 0xFFFF;
}

// For each particle.
PORTABLE void scatter_particles(const Stepping *args, uint32_t index) {
    args->state.ages.at[index] =
        (uint32_t)((uint64_t)start_particle(args, index) * args->rules.lifetime >> 16);
}

// For each particle, at the first frame.
PORTABLE void color_particles(const Stepping *args, uint32_t index) {
    const FlowState *state = &args->state;
    state->colors.at[index] = state->frame.at[cell_at(&args->rules, state->motions.at[index].place)];
}

// For each particle.
PORTABLE void move_particles(const Stepping *args, uint32_t index) {
    const FlowRules *rules = &args->rules;
    const FlowState *state = &args->state;
    Motion motion = state->motions.at[index];
    const uint32_t age = state->ages.at[index] + 1;
    const Vec2 force = state->forces.at[cell_at(rules, motion.place)];
    motion.velocity =
        vec2_scale(vec2_add_scaled(motion.velocity, force, rules->acceleration), rules->damping);
    motion.place = vec2_add_scaled(motion.place, motion.velocity, rules->speed);
    const bool goes_on = age < rules->lifetime && motion.place.x >= 0 && motion.place.y >= 0 &&
                         motion.place.x < (float)rules->width && motion.place.y < (float)rules->height;
    state->ages.at[index] = goes_on ? age : 0;
    if (goes_on) {
        state->motions.at[index] = motion;
    } else {
        start_particle(args, index);
    }
}

PORTABLE float camera_force(const FlowRules *rules, float gradient) {
    return fabsf(gradient) > rules->min_gradient ? rules->attraction / gradient : 0;
}

// For each cell.
PORTABLE void step_cells(const Stepping *args, uint32_t index) {
    const FlowRules *rules = &args->rules;
    const uint32_t width = (uint32_t)rules->width, x = index % width;
    const float *levels = args->state.levels.at;
    const float left = x > 0 ? levels[index - 1] : 0, right = x + 1 < width ? levels[index + 1] : 0;
    const float above = index >= width ? levels[index - width] : 0;
    const float below = index + width < cell_count(rules) ? levels[index + width] : 0;
    const Vec2 camera = {camera_force(rules, right - left), camera_force(rules, below - above)};
    args->state.forces.at[index] =
        vec2_add_scaled(vec2_scale(args->swirl.at[index], rules->swirl_weight), camera, rules->camera_weight);
    args->next_levels.at[index] = ((left + right) + (above + below)) * 0.25F;
}

typedef struct FrameTaking {
    FlowRules rules;
    FlowState state;
    DeviceU8 samples;
    uint32_t width, height, channels;
    uint32_t sample_size; // of two bytes, the high one counts
} FrameTaking;

// For each cell.
PORTABLE void take_frame(const FrameTaking *args, uint32_t index) {
    const FlowRules *rules = &args->rules;
    const uint32_t width = (uint32_t)rules->width, size = args->sample_size;
    const uint64_t x = (uint64_t)(index % width) * args->width / width;
    const uint64_t y = (uint64_t)(index / width) * args->height / (uint32_t)rules->height;
    const uint8_t *red = &args->samples.at[(y * args->width + x) * args->channels * size + size - 1];
    const size_t stride = args->channels >= 3 ? size : 0;
    const Color color = {red[0], red[stride], red[2 * stride], UINT8_MAX};
    float *level = &args->state.levels.at[index];
    *level =
        (uint32_t)(color.r + color.g + color.b) < rules->threshold ? 1 : max_f32(*level - rules->fade, 0);
    args->state.frame.at[index] = color;
}
