// Directions, and the numbers that pick them.
//
// A pixel's samples take their numbers in pairs from the first two dimensions of Sobol's sequence. Each pair
// has its own shuffle and its own Owen scrambling, made by hashing: Burley 2020, "Practical hash-based Owen
// scrambling". A number depends only on its seed and its sample, never on the order of the work.
#pragma once

#include "kernels/maths/float32.h"
#include "kernels/maths/vector.h"

#define JUST_UNDER_ONE 0x1.fffffep-1F

// For vectors whose squares stay within float32. Zero stays zero.
PORTABLE Vec3 normalized(Vec3 v) {
    return vec3_scale(v, 1 / sqrtf(max_f32(vec3_dot(v, v), 1e-36F)));
}

// The mirror image of `v` in the plane whose unit normal is given.
PORTABLE Vec3 mirrored(Vec3 v, Vec3 normal) {
    return vec3_add_scaled(v, normal, -2 * vec3_dot(v, normal));
}

PORTABLE Vec3 grey(float value) {
    return vec3(value, value, value);
}

PORTABLE float brightness(Vec3 light) {
    return (light.x + light.y + light.z) * (1 / 3.0F);
}

// Three perpendicular unit vectors.
typedef struct Basis {
    Vec3 x, y, z;
} Basis;

// Duff et al. 2017, "Building an orthonormal basis, revisited".
PORTABLE Basis basis_around(Vec3 z) {
    const float sign = z.z < 0 ? -1.0F : 1.0F, a = -1 / (sign + z.z), b = z.x * z.y * a;
    const Basis basis = {
        {1 + sign * z.x * z.x * a, sign * b, -sign * z.x}, {b, sign + z.y * z.y * a, -z.y}, z};
    return basis;
}

PORTABLE Vec3 from_basis(const Basis *basis, Vec3 v) {
    return vec3_add_scaled(vec3_add_scaled(vec3_scale(basis->x, v.x), basis->y, v.y), basis->z, v.z);
}

PORTABLE Vec3 into_basis(const Basis *basis, Vec3 v) {
    return vec3(vec3_dot(basis->x, v), vec3_dot(basis->y, v), vec3_dot(basis->z, v));
}

// Uniform on the unit disc, from a point of the unit square.
PORTABLE Vec2 disc_point(Vec2 random) {
    const SinCos32 turn = sincos_turns(random.y);
    const float radius = sqrtf(random.x);
    const Vec2 point = {radius * turn.cos, radius * turn.sin};
    return point;
}

// Its density is its cosine with the normal, over pi.
PORTABLE Vec3 cosine_direction(Vec3 normal, Vec2 random) {
    const Vec2 point = disc_point(random);
    const Basis basis = basis_around(normal);
    return from_basis(&basis, vec3(point.x, point.y, sqrtf(1 - random.x)));
}

// A number that has chosen the interval from `start` on, made uniform again for another use.
PORTABLE float random_reused(float random, float start, float length) {
    return clamp_f32((random - start) / length, 0, JUST_UNDER_ONE);
}

// Veach's power heuristic: the weight of a sample of density `own`, when another technique has `other`.
PORTABLE float sample_weight(float own, float other) {
    const float ratio = other / own;
    return other > 0 ? 1 / fmaf(ratio, ratio, 1) : 1;
}

PORTABLE uint32_t hash_with(uint32_t seed, uint32_t value) {
    uint32_t bits = (seed ^ seed >> 15) * 0x2C1B3C6DU + (value + 1) * 0x9E3779B9U;
    bits = (bits ^ bits >> 16) * 0x7FEB352DU;
    bits = (bits ^ bits >> 15) * 0x846CA68BU;
    return bits ^ bits >> 16;
}

PORTABLE uint32_t bits_reversed(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __brev(bits);
#else
    bits = __builtin_bswap32(bits);
    bits = (bits & 0x0F0F0F0FU) << 4 | (bits >> 4 & 0x0F0F0F0FU);
    bits = (bits & 0x33333333U) << 2 | (bits >> 2 & 0x33333333U);
    return (bits & 0x55555555U) << 1 | (bits >> 1 & 0x55555555U);
#endif
}

// Each bit is flipped by a hash of those below it. The constants are Vegdahl's.
PORTABLE uint32_t scrambled(uint32_t bits, uint32_t seed) {
    bits ^= bits * 0x3D20ADEAU;
    bits = (bits + seed) * (seed >> 16 | 1);
    bits ^= bits * 0x05526C56U;
    return bits ^ bits * 0x53A22864U;
}

// `digits` are a fraction's, with the most significant in the lowest bit.
PORTABLE float scrambled_fraction(uint32_t digits, uint32_t seed) {
    return (float)(bits_reversed(scrambled(digits, seed)) >> 8) * 0x1p-24F;
}

// A point of the unit square. Any 2^k samples from a multiple of 2^k on cover it evenly.
PORTABLE Vec2 sobol_pair(uint32_t seed, uint32_t sample) {
    const uint32_t index = bits_reversed(scrambled(bits_reversed(sample), seed));
    // The second dimension's matrix is Pascal's triangle modulo 2.
    uint32_t second = index ^ (index >> 1 & 0x55555555U);
    second ^= second >> 2 & 0x33333333U;
    second ^= second >> 4 & 0x0F0F0F0FU;
    second ^= second >> 8 & 0x00FF00FFU;
    second ^= second >> 16;
    const Vec2 point = {scrambled_fraction(index, hash_with(seed, 0)),
                        scrambled_fraction(second, hash_with(seed, 1))};
    return point;
}
