// slots_entered of slabs.h, with a lane for each slot.
#pragma once

#include <immintrin.h>

#include "kernels/rays/slab_ray.h"

// Every slot's low plane, or its high one. The choice is by address, since a branch could not be predicted.
static inline __m256 widen_planes(const Node *node, int axis, size_t high) {
    // Shuffles that take one byte into each lane, and clear the other three.
    enum { ALONE = -256 };
    static const int32_t PICKS[2][NODE_WIDTH] ALIGNED(32) = {
        {ALONE + 0, ALONE + 1, ALONE + 4, ALONE + 5, ALONE + 8, ALONE + 9, ALONE + 12, ALONE + 13},
        {ALONE + 2, ALONE + 3, ALONE + 6, ALONE + 7, ALONE + 10, ALONE + 11, ALONE + 14, ALONE + 15}};
    const __m256i bytes = _mm256_broadcastsi128_si256(_mm_load_si128((const __m128i *)node->planes[axis]));
    return _mm256_cvtepi32_ps(_mm256_shuffle_epi8(bytes, _mm256_load_si256((const __m256i *)PICKS[high])));
}

static inline uint32_t slots_entered(const Node *node, const SlabRay *ray, NodeInView view) {
    __m256 entry = _mm256_set1_ps(view.from), exit = _mm256_set1_ps(view.to);
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        const float inverse = vec3_axis(ray->inverse, axis), base = vec3_axis(view.corner, axis) * inverse;
        const __m256 step = _mm256_set1_ps(node_length(node, axis) * inverse);
        const size_t backwards = bits_of_f32(inverse) >> 31;
        entry = _mm256_max_ps(_mm256_fmadd_ps(widen_planes(node, axis, backwards), step,
                                              _mm256_set1_ps(fmaf(-view.padding, fabsf(inverse), base))),
                              entry);
        exit = _mm256_min_ps(_mm256_fmadd_ps(widen_planes(node, axis, 1 - backwards), step,
                                             _mm256_set1_ps(fmaf(view.padding, fabsf(inverse), base))),
                             exit);
    }
    const uint32_t slots = (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(entry, exit, _CMP_LE_OQ));
    return slots | _pdep_u32(slots, 0x24924900) * 7;
}
