// Seeded sets of boxes, for the broadphase's benchmark and tests. Each has a few pairs a box at any count.
#pragma once

#include "kernels/maths/vector.h"

typedef struct BoxWorkload {
    const char *name;
    Box (*box)(uint32_t row, uint32_t count);
} BoxWorkload;

static inline Box box_around(Vec3 centre, Vec3 sides) {
    return (Box){vec3_add_scaled(centre, sides, -0.5F), vec3_add_scaled(centre, sides, 0.5F)};
}

static inline Box cube_around(Vec3 centre, float side) {
    return box_around(centre, vec3(side, side, side));
}

static inline Vec3 point_in_cube(uint64_t row, float side) {
    return vec3_scale(vec3(random_unit(1, row), random_unit(2, row), random_unit(3, row)), side);
}

// 126 for a million boxes.
static inline float world_side(uint32_t count) {
    return 1.26F * cbrtf((float)count);
}

static inline Box uniform_box(uint32_t row, uint32_t count) {
    return cube_around(point_in_cube(row, world_side(count)), 1);
}

// Sides log-uniform in [0.1, 4], and a hundred that span nearly half the world.
static inline Box mixed_box(uint32_t row, uint32_t count) {
    const float world = world_side(count);
    return cube_around(point_in_cube(row, world),
                       row < 100 ? world * 60 / 126 : 0.1F * powf(40, random_unit(4, row)));
}

// Sixteen clouds, each a quarter of the size of the one before, and its boxes too.
static inline Box clustered_box(uint32_t row, uint32_t count) {
    const float scale = ldexpf(1, -2 * (int)(row % 16)), world = world_side(count / 16);
    const Vec3 centre = vec3_add(point_in_cube(row, world), vec3(world, world, world));
    return cube_around(vec3_scale(centre, scale), scale);
}

// Resting on a floor, give or take a little.
static inline Box flat_box(uint32_t row, uint32_t count) {
    const Vec3 centre = point_in_cube(row, sqrtf((float)count));
    return cube_around(vec3(centre.x, centre.y, random_unit(4, row) / 100), 1);
}

// Uniform, but for one in a thousand that have flown off, as far as 10^36.
static inline Box outlying_box(uint32_t row, uint32_t count) {
    const float reach = row % 1000 ? world_side(count) : powf(10, 36 * random_unit(4, row));
    return cube_around(point_in_cube(row, reach), 1);
}

// On a lattice with as many sites as points.
static inline Box point_box(uint32_t row, uint32_t count) {
    const Vec3 point = point_in_cube(row, cbrtf((float)count));
    return cube_around(vec3(floorf(point.x), floorf(point.y), floorf(point.z)), 0);
}

// Wide, thin, and loosely stacked.
static inline Box sheet_box(uint32_t row, uint32_t count) {
    return box_around(point_in_cube(row, 1000), vec3(1000, 1000, 2000.0F / (float)count));
}

// Columns without end along y, some with a top, and in row 0 a ground that meets them all.
static inline Box infinite_box(uint32_t row, uint32_t count) {
    if (row == 0) {
        return (Box){{-INFINITY, -INFINITY, -INFINITY}, {INFINITY, 0, INFINITY}};
    }
    Box box = cube_around(point_in_cube(row, sqrtf((float)count)), 1);
    box.min.y = -INFINITY;
    box.max.y = row % 2 ? INFINITY : box.max.y;
    return box;
}

static const BoxWorkload BOX_WORKLOADS[] = {
    {"uniform", uniform_box}, {"mixed", mixed_box},       {"clustered", clustered_box},
    {"flat", flat_box},       {"outliers", outlying_box}, {"points", point_box},
    {"sheets", sheet_box},    {"infinite", infinite_box},
};
