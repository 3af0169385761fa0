// These types hold the state of a flow canvas. x runs to the right and y down, and cell (x, y) covers [x, x +
// 1) by [y, y + 1). docs/internals/canvas.md gives the rules of the simulation.
#pragma once

#include "kernels/device/memory.h"

// Both ends are included.
typedef struct CellRectangle {
    int32_t left, top, right, bottom;
} CellRectangle;

typedef struct FlowRules {
    int32_t width, height;
    CellRectangle rectangle; // the swirl's
    uint32_t particles, lifetime, threshold;
    uint64_t seed;
    float fade, attraction, min_gradient, swirl_weight, camera_weight, acceleration, damping, speed;
} FlowRules;

typedef struct Motion {
    ALIGNED(16) Vec2 place; // always on the canvas
    Vec2 velocity;
} Motion;
DEVICE_POINTER(DeviceMotions, Motion);

// Colours have an alpha of 0 until there has been a frame.
typedef struct FlowState {
    uint64_t steps;

    // By cell.
    DeviceF32 levels;
    DeviceVec2 forces; // of the last step
    DeviceColors frame;

    // By particle.
    DeviceMotions motions;
    DeviceU32 ages;
    DeviceColors colors;
} FlowState;

PORTABLE uint32_t cell_count(const FlowRules *rules) {
    return (uint32_t)rules->width * (uint32_t)rules->height;
}

PORTABLE uint32_t cell_at(const FlowRules *rules, Vec2 place) {
    return (uint32_t)((int32_t)place.y * rules->width + (int32_t)place.x);
}

PORTABLE Vec2 vec2(float x, float y) {
    const Vec2 v = {x, y};
    return v;
}

// Not fused, so that plain float32 arithmetic, as NumPy's, gives the same bits.
PORTABLE Vec2 vec2_add_scaled(Vec2 a, Vec2 b, float factor) {
    return vec2(a.x + factor * b.x, a.y + factor * b.y);
}

PORTABLE Vec2 vec2_scale(Vec2 v, float factor) {
    return vec2(factor * v.x, factor * v.y);
}

PORTABLE float vec2_dot(Vec2 a, Vec2 b) {
    return a.x * b.x + a.y * b.y;
}

PORTABLE float vec2_length(Vec2 v) {
    return sqrtf(vec2_dot(v, v));
}
