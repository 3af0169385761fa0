// node_entered of slabs.h. It works first with a lane for each axis, and then with a lane for each slot.
#pragma once

#include <immintrin.h>

#include "kernels/rays/slab_ray.h"

// x, y and z in both halves of a register. The field that follows the vector is loaded too, and is cleared
// because as a float it may be subnormal, which is slow.
static inline __m256 load_axes(const Vec3 *v) {
    return _mm256_blend_ps(_mm256_broadcast_ps((const __m128 *)v), _mm256_setzero_ps(), 0x88);
}

// Likewise the four values of node_length.
static inline __m256 load_lengths(const Node *node) {
    const __m256i halves = _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)node->lengths));
    return (__m256)_mm256_unpacklo_epi16(_mm256_setzero_si256(), halves);
}

static inline __m256 without_signs(__m256 values) {
    return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), values);
}

// One of the four values in every lane. A shuffle takes only a literal.
static inline __m256 every_lane(__m256 values, int which) {
    const __m256i bits = (__m256i)values;
    return (__m256)(which == 0   ? _mm256_shuffle_epi32(bits, 0x00)
                    : which == 1 ? _mm256_shuffle_epi32(bits, 0x55)
                    : which == 2 ? _mm256_shuffle_epi32(bits, 0xAA)
                                 : _mm256_shuffle_epi32(bits, 0xFF));
}

// As largest_of, in every lane. Magnitudes sort like integers, which are faster to compare.
static inline __m256 largest_in_lanes(__m256 axes) {
    const __m256 sizes = without_signs(axes);
    const __m256i x = (__m256i)every_lane(sizes, 0), y = (__m256i)every_lane(sizes, 1),
                  z = (__m256i)every_lane(sizes, 2);
    return (__m256)_mm256_max_epi32(_mm256_max_epi32(x, y), z);
}

// Every slot's low plane if `side` is 0 or 2, and its high one if it is 1, so that the far side is always one
// more than the near. The choice is by address, since a branch could not be predicted.
static inline __m256 widen_planes(const Node *node, int axis, size_t side) {
    // Shuffles that take one byte into each lane, and clear the other three.
    enum { ALONE = -256 };
    static const int32_t PICKS[3][NODE_WIDTH] ALIGNED(32) = {
        {ALONE + 0, ALONE + 1, ALONE + 4, ALONE + 5, ALONE + 8, ALONE + 9, ALONE + 12, ALONE + 13},
        {ALONE + 2, ALONE + 3, ALONE + 6, ALONE + 7, ALONE + 10, ALONE + 11, ALONE + 14, ALONE + 15},
        {ALONE + 0, ALONE + 1, ALONE + 4, ALONE + 5, ALONE + 8, ALONE + 9, ALONE + 12, ALONE + 13}};
    const __m256i bytes = _mm256_broadcastsi128_si256(_mm_load_si128((const __m128i *)node->planes[axis]));
    return _mm256_cvtepi32_ps(_mm256_shuffle_epi8(bytes, _mm256_load_si256((const __m256i *)PICKS[side])));
}

static inline uint32_t node_entered(const Node *node, const SlabRay *ray, float rounding, float t_min,
                                    float t_max) {
    const __m256 corner = load_axes(&node->corner) - load_axes(&ray->origin);
    const __m256 inverse = load_axes(&ray->inverse), lengths = load_lengths(node);
    const __m256 padding = rounding * (largest_in_lanes(corner) + every_lane(lengths, NODE_SIDE));
    const __m256 steps = lengths * inverse, base = corner * inverse;
    const __m256 early = _mm256_fnmadd_ps(padding, without_signs(inverse), base),
                 late = _mm256_fmadd_ps(padding, without_signs(inverse), base);
    __m256 entry = _mm256_set1_ps(t_min * ray->speed), exit = _mm256_set1_ps(t_max * ray->speed);
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        const size_t backwards = bits_of_f32(vec3_axis(ray->inverse, axis)) >> 31;
        const __m256 near = widen_planes(node, axis, backwards),
                     far = widen_planes(node, axis, backwards + 1);
        entry = _mm256_max_ps(_mm256_fmadd_ps(near, every_lane(steps, axis), every_lane(early, axis)), entry);
        exit = _mm256_min_ps(_mm256_fmadd_ps(far, every_lane(steps, axis), every_lane(late, axis)), exit);
    }
    const uint32_t slots = (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(entry, exit, _CMP_LE_OQ));
    return node->contents & (slots | _pdep_u32(slots, 0x24924900) * 7);
}
