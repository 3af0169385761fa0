// A ray against the eight boxes of a node. Each box is padded by more than the triangle test and this one can
// round, so it is never missed by a ray that hits a triangle inside it. How many more are entered may differ
// between processors; no answer does.
#pragma once

#include "kernels/rays/ray.h"

#if defined(__AVX2__) && !defined(__CUDACC__)
#include <immintrin.h>
#endif

// Distances are along the ray's fastest axis, so they stay in range whatever the direction's length.
typedef struct SlabRay {
    Vec3 origin;
    Vec3 inverse; // distance for a unit of each axis
    float speed;  // distance for a unit of t
    float padding;
    uint32_t nearer; // for each axis a byte: the slots on the side that the ray comes from
} SlabRay;

// A ray that is parallel to the axis's planes is tilted by far less than the padding.
PORTABLE float slab_inverse(float component, float speed) {
    const float inverse = speed / component;
    return fabsf(inverse) < 0x1p30F ? inverse : 0x1p30F;
}

PORTABLE SlabRay slab_ray(Vec3 origin, Vec3 direction, float padding) {
    SlabRay ray;
    ray.origin = origin;
    ray.speed = vec3_largest(direction);
    ray.inverse = vec3(slab_inverse(direction.x, ray.speed), slab_inverse(direction.y, ray.speed),
                       slab_inverse(direction.z, ray.speed));
    ray.padding = padding;
    ray.nearer = (ray.inverse.x < 0 ? 0xAA : 0x55) | (ray.inverse.y < 0 ? 0xCC00 : 0x3300) |
                 (ray.inverse.z < 0 ? 0xF00000 : 0x0F0000);
    return ray;
}

// The bit of the slot, among those of a group, that the ray tends to meet first.
PORTABLE uint32_t slab_first_slot(const SlabRay *ray, NodeGroup group) {
    uint32_t slots = group.slots & NODE_INNER_BITS;
    for (int axis = 2; axis >= 0; axis--) {
        const uint32_t nearer = slots & ray->nearer >> 8 * axis;
        slots = nearer ? nearer : slots;
    }
    return slots;
}

// A GPU is slow to convert integers, but quick to put a byte into the middle of this float's mantissa.
#define PLANE_BIAS ON_GPU_OR_CPU(32768.0F, 0.0F)

// A slot's byte, plus PLANE_BIAS.
PORTABLE float biased_plane(uint64_t planes, uint32_t slot) {
    return ON_GPU_OR_CPU(
        f32_of_bits(__byte_perm((uint32_t)(planes >> (slot & 4) * 8), 0x47000000, 0x7404 | (slot & 3) << 4)),
        (float)(uint8_t)(planes >> 8 * slot));
}

// One axis of a node: the ray passes plane p at the distance base + p * step.
typedef struct Slabs {
    uint64_t entries, exits;
    float step, entry_base, exit_base;
} Slabs;

PORTABLE Slabs node_slabs(const Node *node, int axis, float corner, float inverse, float padding) {
    const uint64_t low = node->planes[axis].low, high = node->planes[axis].high;
    const float step = f32_of_upper_half(node->steps[axis]) * inverse;
    const float base = ON_GPU_OR_CPU(fmaf(-PLANE_BIAS, step, corner * inverse), corner * inverse);
    const float margin = padding * fabsf(inverse);
    const Slabs slabs = {inverse < 0 ? high : low, inverse < 0 ? low : high, step, base - margin,
                         base + margin};
    return slabs;
}

#if defined(__AVX2__) && !defined(__CUDACC__)

static inline __m256 slab_distances(uint64_t planes, float step, float base) {
    const __m256 widened = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)planes)));
    return _mm256_fmadd_ps(widened, _mm256_set1_ps(step), _mm256_set1_ps(base));
}

static inline uint32_t slots_entered(Slabs x, Slabs y, Slabs z, float from, float to) {
    const __m256 entry =
        _mm256_max_ps(_mm256_max_ps(slab_distances(x.entries, x.step, x.entry_base),
                                    slab_distances(y.entries, y.step, y.entry_base)),
                      _mm256_max_ps(slab_distances(z.entries, z.step, z.entry_base), _mm256_set1_ps(from)));
    const __m256 exit =
        _mm256_min_ps(_mm256_min_ps(slab_distances(x.exits, x.step, x.exit_base),
                                    slab_distances(y.exits, y.step, y.exit_base)),
                      _mm256_min_ps(slab_distances(z.exits, z.step, z.exit_base), _mm256_set1_ps(to)));
    const uint32_t slots = (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(entry, exit, _CMP_LE_OQ));
    return slots | _pdep_u32(slots, 0x24924900) * 7;
}

#else

// One instruction each. They differ in the sign of a zero, which no comparison sees.
PORTABLE float later(float a, float b) {
    return ON_GPU_OR_CPU(fmaxf(a, b), max_f32(a, b));
}
PORTABLE float sooner(float a, float b) {
    return ON_GPU_OR_CPU(fminf(a, b), min_f32(a, b));
}

PORTABLE float slab_distance(uint64_t planes, uint32_t slot, float step, float base) {
    const float plane = biased_plane(planes, slot);
    return ON_GPU_OR_CPU(fmaf(plane, step, base), plane * step + base);
}

PORTABLE uint32_t slots_entered(Slabs x, Slabs y, Slabs z, float from, float to) {
    uint32_t entered = 0;
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        const float entry = later(later(slab_distance(x.entries, slot, x.step, x.entry_base),
                                        slab_distance(y.entries, slot, y.step, y.entry_base)),
                                  later(slab_distance(z.entries, slot, z.step, z.entry_base), from));
        const float exit = sooner(sooner(slab_distance(x.exits, slot, x.step, x.exit_base),
                                         slab_distance(y.exits, slot, y.step, y.exit_base)),
                                  sooner(slab_distance(z.exits, slot, z.step, z.exit_base), to));
        if (entry <= exit) {
            entered |= slot_bits(slot);
        }
    }
    return entered;
}

#endif

// The node's contents in the slots that the ray enters within its range.
PORTABLE uint32_t node_entered(const Node *node, const SlabRay *ray, float t_min, float t_max) {
    const Vec3 corner = vec3_sub(node->corner, ray->origin);
    // One side reaches the farthest corner. The rest covers the rounding of PLANE_BIAS.
    const float padding = ray->padding * (vec3_largest(corner) + 16 * f32_of_upper_half(node->side));
    return node->contents & slots_entered(node_slabs(node, 0, corner.x, ray->inverse.x, padding),
                                          node_slabs(node, 1, corner.y, ray->inverse.y, padding),
                                          node_slabs(node, 2, corner.z, ray->inverse.z, padding),
                                          t_min * ray->speed, t_max * ray->speed);
}
