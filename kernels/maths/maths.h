// Scalar maths that gives the same bits on every processor. Whatever reaches a result uses these in place of
// libm, whose transcendentals, fmin and fmax differ between hosts and GPUs. IEEE 754 pins down the rest:
// + - * /, sqrt, fma, floor, rint and fabs.
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/base/portable.h"

#define PI 3.14159265358979323846

// With a NaN on either side these give `b`.
PORTABLE float min_f32(float a, float b) {
    return a < b ? a : b;
}
PORTABLE float max_f32(float a, float b) {
    return a > b ? a : b;
}
PORTABLE double min_f64(double a, double b) {
    return a < b ? a : b;
}
PORTABLE double max_f64(double a, double b) {
    return a > b ? a : b;
}
PORTABLE int32_t min_i32(int32_t a, int32_t b) {
    return a < b ? a : b;
}
PORTABLE int32_t max_i32(int32_t a, int32_t b) {
    return a > b ? a : b;
}
PORTABLE uint32_t min_u32(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}
PORTABLE uint32_t max_u32(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}
PORTABLE uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}
PORTABLE uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

// A NaN becomes `low`, so the result is safe to cast.
PORTABLE float clamp_f32(float value, float low, float high) {
    return min_f32(max_f32(value, low), high);
}
PORTABLE double clamp_f64(double value, double low, double high) {
    return min_f64(max_f64(value, low), high);
}
PORTABLE int32_t clamp_i32(int32_t value, int32_t low, int32_t high) {
    return min_i32(max_i32(value, low), high);
}

PORTABLE uint64_t divide_up(uint64_t value, uint64_t divisor) {
    return (value + divisor - 1) / divisor;
}

PORTABLE uint32_t bits_of_f32(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PORTABLE float f32_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

PORTABLE uint64_t bits_of_f64(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PORTABLE double f64_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// An integer that sorts as the float does, for radix sorts and atomic minima.
PORTABLE uint32_t key_of_f32(float value) {
    const uint32_t bits = bits_of_f32(value);
    return bits >> 31 ? ~bits : bits | 0x80000000U;
}

PORTABLE float f32_of_key(uint32_t key) {
    return f32_of_bits(key >> 31 ? key & 0x7FFFFFFFU : ~key);
}

PORTABLE uint64_t key_of_double(double value) {
    const uint64_t bits = bits_of_f64(value);
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

PORTABLE double double_of_key(uint64_t key) {
    return f64_of_bits(key >> 63 ? key ^ 1ULL << 63 : ~key);
}

PORTABLE uint32_t count_ones(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return (uint32_t)__popc(bits);
#else
    return (uint32_t)__builtin_popcount(bits);
#endif
}

// How many bits the value needs: 0 for 0.
PORTABLE uint32_t bit_width_u32(uint32_t value) {
#ifdef __CUDA_ARCH__
    return 32 - (uint32_t)__clz((int)value);
#else
    return value ? 32 - (uint32_t)__builtin_clz(value) : 0;
#endif
}

PORTABLE uint32_t bit_width_u64(uint64_t value) {
    return value >> 32 ? 32 + bit_width_u32((uint32_t)(value >> 32)) : bit_width_u32((uint32_t)value);
}

// Counter-based random bits (the SplitMix64 finaliser): a pure function of its arguments.
PORTABLE uint64_t random_bits(uint64_t seed, uint64_t counter) {
    uint64_t bits = seed * 0xD1342543DE82EF95ULL + (counter + 1) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
    return bits ^ (bits >> 31);
}

// Uniform in [0, 1).
PORTABLE float random_unit(uint64_t seed, uint64_t counter) {
    return (float)(uint32_t)(random_bits(seed, counter) >> 40) * 0x1p-24F;
}

typedef struct SinCos {
    double sin, cos;
} SinCos;

// Of `quarters` right angles plus `rest` radians, where |rest| <= pi / 4. Taylor series, nested.
PORTABLE SinCos sincos_reduced(double quarters, double rest) {
    const double square = rest * rest;
    double sine = 1, cosine = 1;
    for (int term = 16; term >= 2; term -= 2) {
        sine = fma(sine * square, -1.0 / (term * (term + 1)), 1.0);
        cosine = fma(cosine * square, -1.0 / (term * (term - 1)), 1.0);
    }
    sine *= rest;
    const double quadrant = quarters - 4 * floor(quarters / 4);
    const bool swapped = quadrant == 1 || quadrant == 3;
    const double along = swapped ? sine : cosine, across = swapped ? cosine : sine;
    const SinCos result = {quadrant >= 2 ? 0 - across : across,
                           quadrant == 1 || quadrant == 2 ? 0 - along : along};
    return result;
}

// Exact at multiples of 90 degrees.
PORTABLE SinCos sincos_degrees(double degrees) {
    const double within_turn = fmod(degrees, 360.0);
    const double quarters = rint(within_turn / 90);
    return sincos_reduced(quarters, (within_turn - 90 * quarters) * (PI / 180));
}
