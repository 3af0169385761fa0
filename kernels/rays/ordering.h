// A Morton order of points, so that those which will walk the same nodes do so together. No answer depends on
// it.
#pragma once

#include "kernels/bvh/morton.h"
#include "kernels/rays/source.h"

enum { ORDER_AXIS_BITS = 10 };

typedef struct Ordering {
    TopLevel top_level;
    Rows points;
    DeviceU32 keys, indices;
} Ordering;

// Points are often asked about in a margin around the geometry, so the grid is twice as wide as it is.
PORTABLE void order_points(const Ordering *args, uint32_t index) {
    const Box bounds = args->top_level.bounds;
    const Vec3 from_corner =
        vec3_sub(top_level_point(&args->top_level, rows_vector(&args->points, index, 0)), bounds.min);
    const float side = vec3_largest(vec3_sub(bounds.max, bounds.min)), cells = 1 << ORDER_AXIS_BITS;
    uint32_t key = 0;
    for (int axis = 0; axis < 3; axis++) {
        const float share = 0.25F + 0.5F * vec3_axis(from_corner, axis) / side;
        key = key << 1 | (uint32_t)morton_spread((uint32_t)clamp_f32(share * cells, 0, cells - 1));
    }
    args->keys.at[index] = key;
    args->indices.at[index] = index;
}

// The index that has this place in an order, which may be NULL for none.
PORTABLE uint32_t ordered_index(DeviceU32 order, uint32_t place) {
    return order.at ? order.at[place] : place;
}
