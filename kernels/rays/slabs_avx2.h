// slots_entered of slabs.h, with a lane for each slot.
#pragma once

#include <immintrin.h>

#include "kernels/rays/slab_ray.h"

static inline __m256 widen_planes(const uint64_t *planes) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)planes)));
}

static inline uint32_t slots_entered(const Node *node, const SlabRay *ray, NodeInView view) {
    __m256 entry = _mm256_set1_ps(view.from), exit = _mm256_set1_ps(view.to);
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        const float inverse = vec3_axis(ray->inverse, axis), base = vec3_axis(view.corner, axis) * inverse;
        const __m256 step = _mm256_set1_ps(f32_of_upper_half(node->steps[axis]) * inverse);
        // Chosen by address, since a branch on it could not be predicted.
        const size_t backwards = bits_of_f32(inverse) >> 31;
        const uint64_t *const sides[] = {&node->planes[axis].low, &node->planes[axis].high};
        entry = _mm256_max_ps(_mm256_fmadd_ps(widen_planes(sides[backwards]), step,
                                              _mm256_set1_ps(fmaf(-view.padding, fabsf(inverse), base))),
                              entry);
        exit = _mm256_min_ps(_mm256_fmadd_ps(widen_planes(sides[1 - backwards]), step,
                                             _mm256_set1_ps(fmaf(view.padding, fabsf(inverse), base))),
                             exit);
    }
    const uint32_t slots = (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(entry, exit, _CMP_LE_OQ));
    return slots | _pdep_u32(slots, 0x24924900) * 7;
}
