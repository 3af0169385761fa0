// Vectors and boxes: float32 for offsets from an origin, float64 for world space.
#pragma once

#include "kernels/maths/maths.h"

typedef struct Vec2 {
    float x, y;
} Vec2;

typedef struct Vec3 {
    float x, y, z;
} Vec3;

typedef struct DVec3 {
    double x, y, z;
} DVec3;

// Closed. Empty when min is above max.
typedef struct Box {
    Vec3 min, max;
} Box;

typedef struct DBox {
    DVec3 min, max;
} DBox;

PORTABLE Vec3 vec3(float x, float y, float z) {
    const Vec3 v = {x, y, z};
    return v;
}

PORTABLE Vec3 vec3_add(Vec3 a, Vec3 b) {
    return vec3(a.x + b.x, a.y + b.y, a.z + b.z);
}

PORTABLE Vec3 vec3_sub(Vec3 a, Vec3 b) {
    return vec3(a.x - b.x, a.y - b.y, a.z - b.z);
}

PORTABLE Vec3 vec3_scale(Vec3 v, float s) {
    return vec3(v.x * s, v.y * s, v.z * s);
}

// base + v * s
PORTABLE Vec3 vec3_add_scaled(Vec3 base, Vec3 v, float s) {
    return vec3(fmaf(v.x, s, base.x), fmaf(v.y, s, base.y), fmaf(v.z, s, base.z));
}

PORTABLE Vec3 vec3_min(Vec3 a, Vec3 b) {
    return vec3(min_f32(a.x, b.x), min_f32(a.y, b.y), min_f32(a.z, b.z));
}

PORTABLE Vec3 vec3_max(Vec3 a, Vec3 b) {
    return vec3(max_f32(a.x, b.x), max_f32(a.y, b.y), max_f32(a.z, b.z));
}

PORTABLE float vec3_dot(Vec3 a, Vec3 b) {
    return fmaf(a.x, b.x, fmaf(a.y, b.y, a.z * b.z));
}

PORTABLE Vec3 vec3_cross(Vec3 a, Vec3 b) {
    return vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

PORTABLE float vec3_length(Vec3 v) {
    return sqrtf(vec3_dot(v, v));
}

PORTABLE float vec3_axis(Vec3 v, int axis) {
    return axis == 0 ? v.x : axis == 1 ? v.y : v.z;
}

// The largest magnitude among the components.
PORTABLE float vec3_largest(Vec3 v) {
    return max_f32(max_f32(fabsf(v.x), fabsf(v.y)), fabsf(v.z));
}

// Of length 1 at any scale, or zero for zero.
PORTABLE Vec3 vec3_unit(Vec3 v) {
    const float largest = vec3_largest(v);
    if (!(largest > 0)) {
        return vec3(0, 0, 0);
    }
    const Vec3 scaled = vec3(v.x / largest, v.y / largest, v.z / largest);
    return vec3_scale(scaled, 1 / vec3_length(scaled));
}

PORTABLE DVec3 dvec3(double x, double y, double z) {
    const DVec3 v = {x, y, z};
    return v;
}

PORTABLE DVec3 dvec3_add(DVec3 a, DVec3 b) {
    return dvec3(a.x + b.x, a.y + b.y, a.z + b.z);
}

PORTABLE DVec3 dvec3_sub(DVec3 a, DVec3 b) {
    return dvec3(a.x - b.x, a.y - b.y, a.z - b.z);
}

PORTABLE DVec3 dvec3_scale(DVec3 v, double s) {
    return dvec3(v.x * s, v.y * s, v.z * s);
}

// base + v * s
PORTABLE DVec3 dvec3_add_scaled(DVec3 base, DVec3 v, double s) {
    return dvec3(fma(v.x, s, base.x), fma(v.y, s, base.y), fma(v.z, s, base.z));
}

PORTABLE DVec3 dvec3_min(DVec3 a, DVec3 b) {
    return dvec3(min_f64(a.x, b.x), min_f64(a.y, b.y), min_f64(a.z, b.z));
}

PORTABLE DVec3 dvec3_max(DVec3 a, DVec3 b) {
    return dvec3(max_f64(a.x, b.x), max_f64(a.y, b.y), max_f64(a.z, b.z));
}

PORTABLE double dvec3_dot(DVec3 a, DVec3 b) {
    return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z));
}

PORTABLE DVec3 dvec3_cross(DVec3 a, DVec3 b) {
    return dvec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

PORTABLE double dvec3_length(DVec3 v) {
    return sqrt(dvec3_dot(v, v));
}

PORTABLE double dvec3_axis(DVec3 v, int axis) {
    return axis == 0 ? v.x : axis == 1 ? v.y : v.z;
}

// The largest magnitude among the components.
PORTABLE double dvec3_largest(DVec3 v) {
    return max_f64(max_f64(fabs(v.x), fabs(v.y)), fabs(v.z));
}

// Of length 1 at any scale, or zero for zero.
PORTABLE DVec3 dvec3_unit(DVec3 v) {
    const double largest = dvec3_largest(v);
    if (!(largest > 0)) {
        return dvec3(0, 0, 0);
    }
    const DVec3 scaled = dvec3(v.x / largest, v.y / largest, v.z / largest);
    return dvec3_scale(scaled, 1 / dvec3_length(scaled));
}

PORTABLE DVec3 vec3_widen(Vec3 v) {
    return dvec3(v.x, v.y, v.z);
}

PORTABLE Vec3 dvec3_narrow(DVec3 v) {
    return vec3((float)v.x, (float)v.y, (float)v.z);
}

PORTABLE Box box_empty(void) {
    const Box box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    return box;
}

PORTABLE Box box_with_point(Box box, Vec3 point) {
    const Box grown = {vec3_min(box.min, point), vec3_max(box.max, point)};
    return grown;
}

PORTABLE Box box_union(Box a, Box b) {
    const Box both = {vec3_min(a.min, b.min), vec3_max(a.max, b.max)};
    return both;
}

// Boxes that touch overlap.
PORTABLE bool box_overlaps(Box a, Box b) {
    return a.min.x <= b.max.x && b.min.x <= a.max.x && a.min.y <= b.max.y && b.min.y <= a.max.y &&
           a.min.z <= b.max.z && b.min.z <= a.max.z;
}

PORTABLE DBox box_widen(Box box) {
    const DBox wide = {vec3_widen(box.min), vec3_widen(box.max)};
    return wide;
}

PORTABLE DBox dbox_empty(void) {
    const DBox box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    return box;
}

PORTABLE DBox dbox_with_point(DBox box, DVec3 point) {
    const DBox grown = {dvec3_min(box.min, point), dvec3_max(box.max, point)};
    return grown;
}

PORTABLE DBox dbox_union(DBox a, DBox b) {
    const DBox both = {dvec3_min(a.min, b.min), dvec3_max(a.max, b.max)};
    return both;
}

// The corner that lies farthest along the direction.
PORTABLE DVec3 dbox_corner_towards(DBox box, DVec3 direction) {
    return dvec3(direction.x < 0 ? box.min.x : box.max.x, direction.y < 0 ? box.min.y : box.max.y,
                 direction.z < 0 ? box.min.z : box.max.z);
}

PORTABLE DVec3 dbox_centre(DBox box) {
    return dvec3_scale(dvec3_add(box.min, box.max), 0.5);
}
