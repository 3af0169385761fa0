// These orientation tests return exact signs. Each is first evaluated in float64 with an error bound, and is
// repeated in exact arithmetic only if the sign is still uncertain. The method is from Shewchuk, "Adaptive
// Precision Floating-Point Arithmetic and Fast Robust Geometric Predicates" (1997).
#pragma once

#include "kernels/maths/vector.h"

// Every coordinate must be 0 or have a magnitude in this range, so that no product overflows or underflows.
#define SMALLEST_COORDINATE 1e-60
#define LARGEST_COORDINATE 1e60

// A sum of numbers whose bits do not overlap, smallest first and none zero.
enum { MOST_EXACT_PARTS = 96 }; // 24 products of three, in four parts each
typedef struct ExactSum {
    uint32_t count;
    double parts[MOST_EXACT_PARTS];
} ExactSum;

PORTABLE void exact_add(ExactSum *sum, double value) {
    if (value == 0) {
        return;
    }
    uint32_t kept = 0;
    for (uint32_t at = 0; at < sum->count; at++) {
        const double part = sum->parts[at], total = value + part, taken = total - value;
        const double lost = (value - (total - taken)) + (part - taken);
        if (lost != 0) {
            sum->parts[kept++] = lost;
        }
        value = total;
    }
    if (value != 0) {
        sum->parts[kept++] = value;
    }
    sum->count = kept;
}

PORTABLE void exact_add_product(ExactSum *sum, double a, double b) {
    exact_add(sum, fma(a, b, -(a * b)));
    exact_add(sum, a * b);
}

PORTABLE int sign_of(double value) {
    return (value > 0) - (value < 0);
}

PORTABLE int exact_sign(const ExactSum *sum) {
    return sum->count ? sign_of(sum->parts[sum->count - 1]) : 0;
}

// Positive when the three points turn anticlockwise, seen from the positive end of `axis`.
PORTABLE int turn_sign(DVec3 a, DVec3 b, DVec3 c, int axis) {
    const int across = (axis + 1) % 3, up = (axis + 2) % 3;
    const double x[3] = {dvec3_axis(a, across), dvec3_axis(b, across), dvec3_axis(c, across)};
    const double y[3] = {dvec3_axis(a, up), dvec3_axis(b, up), dvec3_axis(c, up)};
    const double left = (x[1] - x[0]) * (y[2] - y[0]), right = (y[1] - y[0]) * (x[2] - x[0]);
    if (fabs(left - right) >= 0x1p-50 * (fabs(left) + fabs(right))) {
        return sign_of(left - right);
    }
    ExactSum sum;
    sum.count = 0;
    for (int term = 0; term < 6; term++) {
        const int from = term % 3, to = (from + 1 + term / 3) % 3;
        exact_add_product(&sum, term < 3 ? x[from] : -x[from], y[to]);
    }
    return exact_sign(&sum);
}

// The 4 x 4 determinant of the points with a column of ones, as four 3 x 3 ones of six terms each.
PORTABLE int exact_side_sign(const DVec3 points[4]) {
    ExactSum sum;
    sum.count = 0;
    for (int term = 0; term < 24; term++) {
        const int left_out = term / 6, shift = term % 3, reversed = term / 3 % 2;
        const double x = points[(left_out + 1 + shift) % 4].x;
        const double y = points[(left_out + 1 + (shift + 1 + reversed) % 3) % 4].y;
        const double z = points[(left_out + 1 + (shift + 2 - reversed) % 3) % 4].z;
        const double signed_z = (left_out + reversed) % 2 ? -z : z;
        exact_add_product(&sum, fma(x, y, -(x * y)), signed_z);
        exact_add_product(&sum, x * y, signed_z);
    }
    return exact_sign(&sum);
}

// Positive when `point` is on the side from which a, b, c turn anticlockwise; zero when the four are
// coplanar.
PORTABLE int side_sign(DVec3 a, DVec3 b, DVec3 c, DVec3 point) {
    const DVec3 u = dvec3_sub(b, a), v = dvec3_sub(c, a), w = dvec3_sub(point, a);
    const double volume = dvec3_dot(dvec3_cross(u, v), w);
    const double bulk = fabs(w.x) * (fabs(u.y * v.z) + fabs(u.z * v.y)) +
                        fabs(w.y) * (fabs(u.z * v.x) + fabs(u.x * v.z)) +
                        fabs(w.z) * (fabs(u.x * v.y) + fabs(u.y * v.x));
    if (fabs(volume) >= 0x1p-49 * bulk) {
        return sign_of(volume);
    }
    const DVec3 points[4] = {a, b, c, point};
    return exact_side_sign(points);
}
