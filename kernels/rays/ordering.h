// Keys that bring together the rays, or points, that will walk the same nodes. No answer depends on them.
#pragma once

#include "kernels/rays/source.h"

enum { ORDER_BITS = 24 };

typedef struct Ordering {
    Stage stage;
    Rows rows;
    DeviceU32 keys, indices;
} Ordering;

// Where a point lies in the stage's bounds, from 0 to 1 along their longest side.
PORTABLE Vec3 share_of_bounds(const Stage *stage, Vec3 point) {
    const float side = vec3_largest(vec3_sub(stage->bounds.max, stage->bounds.min));
    return vec3_scale(vec3_sub(point, stage->bounds.min), 1 / side);
}

// The leading ORDER_BITS / stride bits of a share, moved `stride` apart.
PORTABLE uint32_t spread_share(float share, uint32_t stride) {
    const uint32_t bits = ORDER_BITS / stride, cells = 1U << bits;
    const uint32_t cell = (uint32_t)clamp_f32(share * (float)cells, 0, (float)(cells - 1));
    uint32_t spread = 0;
    UNROLLED
    for (uint32_t bit = 0; bit < bits; bit++) {
        spread |= (cell >> bit & 1) << bit * stride;
    }
    return spread;
}

PORTABLE uint32_t spread_shares(Vec3 shares, uint32_t stride) {
    return spread_share(shares.x, stride) << 2 | spread_share(shares.y, stride) << 1 |
           spread_share(shares.z, stride);
}

// Points are often asked about in a margin around the geometry, so the grid is twice as wide as it is.
PORTABLE void order_points(const Ordering *args, uint32_t index) {
    const Vec3 share =
        share_of_bounds(&args->stage, stage_point(&args->stage, rows_vector(&args->rows, index, 0)));
    args->keys.at[index] = spread_shares(vec3_add_scaled(vec3(0.25F, 0.25F, 0.25F), share, 0.5F), 3);
    args->indices.at[index] = index;
}

// By where they enter the bounds and where they leave, after Meister, Boksansky, Guthe and Bittner, "On ray
// reordering techniques for faster GPU ray tracing" (2020).
PORTABLE void order_rays(const Ordering *args, uint32_t index) {
    const Stage *stage = &args->stage;
    const Vec3 origin = stage_point(stage, rows_vector(&args->rows, index, 0)),
               direction = dvec3_narrow(rows_vector(&args->rows, index, 3));
    float entry = 0, exit = INFINITY;
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        const float inverse = 1 / vec3_axis(direction, axis), from = vec3_axis(origin, axis);
        const float low = (vec3_axis(stage->bounds.min, axis) - from) * inverse,
                    high = (vec3_axis(stage->bounds.max, axis) - from) * inverse;
        entry = max_f32(min_f32(low, high), entry);
        exit = min_f32(max_f32(low, high), exit);
    }
    const uint32_t key = spread_shares(share_of_bounds(stage, vec3_add_scaled(origin, direction, entry)), 6)
                             << 3 |
                         spread_shares(share_of_bounds(stage, vec3_add_scaled(origin, direction, exit)), 6);
    args->keys.at[index] = entry <= exit ? key : 0;
    args->indices.at[index] = index;
}
