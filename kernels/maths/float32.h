// exp, log, pow and trigonometry in float32, for kernels that call them in their inner loops. Like those of
// transcendental.h they are built from operations that IEEE 754 pins down, so every processor gives the same
// bits. Each is within a few units in the last place, unless it says otherwise.
#pragma once

#include "kernels/maths/maths.h"

#define PI_F32 3.14159265F

// Results below 2^-126 are 0, and so is that of a NaN.
PORTABLE float exp_f32(float x) {
    if (!(x > -87.33F && x < 88.72F)) {
        return x > 0 ? INFINITY : 0;
    }
    const float doublings = min_f32(rintf(x * 1.44269504F), 127);
    const float rest = fmaf(doublings, 2.12194440e-4F, fmaf(doublings, -0.693359375F, x));
    float series = fmaf(rest, 1 / 40320.0F, 1 / 5040.0F);
    series = fmaf(fmaf(fmaf(series, rest, 1 / 720.0F), rest, 1 / 120.0F), rest, 1 / 24.0F);
    series = fmaf(fmaf(fmaf(fmaf(series, rest, 1 / 6.0F), rest, 0.5F), rest, 1), rest, 1);
    return series * f32_of_bits((uint32_t)((int32_t)doublings + 127) << 23);
}

// Of a finite x. What is below 2^-126, zero included, counts as 2^-126.
PORTABLE float log_f32(float x) {
    // x = m 2^exponent, with m between the roots of a half and of two.
    const uint32_t root_of_half = 0x3F3504F3;
    const uint32_t bits = bits_of_f32(max_f32(x, 0x1p-126F)) + (bits_of_f32(1) - root_of_half);
    const float exponent = (float)((int32_t)(bits >> 23) - 127);
    const float m = f32_of_bits((bits & 0x7FFFFF) + root_of_half);
    const float s = (m - 1) / (m + 1), square = s * s;
    const float series = fmaf(fmaf(fmaf(square, 2 / 9.0F, 2 / 7.0F), square, 2 / 5.0F), square, 2 / 3.0F);
    return fmaf(exponent, 0.693147181F, fmaf(series * square, s, 2 * s));
}

// Of a base that is not negative. The error grows with the size of the result's logarithm.
PORTABLE float pow_f32(float base, float exponent) {
    return base > 0 ? exp_f32(exponent * log_f32(base)) : exponent == 0 ? 1.0F : 0.0F;
}

typedef struct SinCos32 {
    float sin, cos;
} SinCos32;

// Of an angle in whole turns, less than 2^29 in size. Exact at quarter turns.
PORTABLE SinCos32 sincos_turns(float turns) {
    const float quarters = rintf(4 * turns);
    const float rest = fmaf(quarters, -0.25F, turns) * (2 * PI_F32), square = rest * rest;
    const float odd =
        fmaf(fmaf(fmaf(square, 1 / 362880.0F, -1 / 5040.0F), square, 1 / 120.0F), square, -1 / 6.0F);
    const float even = fmaf(fmaf(fmaf(square, 1 / 40320.0F, -1 / 720.0F), square, 1 / 24.0F), square, -0.5F);
    const float sine = fmaf(odd * square, rest, rest), cosine = fmaf(even, square, 1);
    const uint32_t quadrant = (uint32_t)(int32_t)quarters;
    const float along = quadrant & 1 ? sine : cosine, across = quadrant & 1 ? cosine : sine;
    const SinCos32 result = {quadrant & 2 ? 0 - across : across, (quadrant + 1) & 2 ? 0 - along : along};
    return result;
}

// The angle of the finite point (x, y), from -pi to pi.
PORTABLE float atan2_f32(float y, float x) {
    const bool steep = fabsf(y) > fabsf(x);
    const float rise = steep ? fabsf(x) : fabsf(y), run = steep ? fabsf(y) : fabsf(x);
    // Measured from the nearer of the slopes 0 and 1, the series needs few terms.
    const bool from_one = rise > 0.41421356F * run;
    const float rest = run > 0 ? (from_one ? rise - run : rise) / (from_one ? rise + run : run) : 0;
    const float square = -rest * rest;
    float series = fmaf(fmaf(fmaf(square, 1 / 17.0F, 1 / 15.0F), square, 1 / 13.0F), square, 1 / 11.0F);
    series =
        fmaf(fmaf(fmaf(fmaf(series, square, 1 / 9.0F), square, 1 / 7.0F), square, 0.2F), square, 1 / 3.0F);
    const float octant = fmaf(series * square, rest, rest) + (from_one ? PI_F32 / 4 : 0);
    const float quadrant = steep ? PI_F32 / 2 - octant : octant;
    const float half = x < 0 ? PI_F32 - quadrant : quadrant;
    return y < 0 ? -half : half;
}

// 1 / sqrt(x) for a finite x of at least 2^-126, by three of Newton's steps from a guess in the exponent. On
// a GPU it is quicker than a root and a division.
PORTABLE float reciprocal_root_f32(float x) {
    const float half = 0.5F * x;
    float root = f32_of_bits(0x5F375A86 - (bits_of_f32(x) >> 1));
    for (int step = 0; step < 3; step++) {
        root = fmaf(root, fmaf(-half * root, root, 0.5F), root);
    }
    return root;
}
