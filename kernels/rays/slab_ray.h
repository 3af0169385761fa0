// A ray as the node tests of slabs.h want it.
#pragma once

#include "kernels/rays/ray.h"

// Distances are along the ray's fastest axis, so they stay in range whatever the direction's length.
typedef struct SlabRay {
    Vec3 origin;
    Vec3 heading; // the way made in a unit of distance
    Vec3 inverse; // distance for a unit of each axis, up to STEEPEST_INVERSE
    float speed;  // distance for a unit of t
    // For each axis a byte: the slots on the side that the ray comes from. Then the FASTEST_ bits.
    uint32_t nearer;
} SlabRay;

enum { FASTEST_X = 1 << 24, FASTEST_Y = 1 << 25, FASTEST_BACKWARDS = 1 << 26 };

// A ray that is all but parallel to an axis's planes is tilted, by less than the test's padding.
#define STEEPEST_INVERSE ON_GPU_OR_CPU(0x1p11F, 0x1p30F)

// Good to two units in the last place.
PORTABLE float rough_reciprocal(float value) {
#ifdef __CUDA_ARCH__
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return 1 / value;
#endif
}

// One instruction each. Processors differ in the sign of a zero, which no comparison sees.
PORTABLE float later(float a, float b) {
    return ON_GPU_OR_CPU(fmaxf(a, b), max_f32(a, b));
}
PORTABLE float sooner(float a, float b) {
    return ON_GPU_OR_CPU(fminf(a, b), min_f32(a, b));
}

PORTABLE float largest_of(Vec3 v) {
    return later(later(fabsf(v.x), fabsf(v.y)), fabsf(v.z));
}

PORTABLE float slab_inverse(float heading) {
    return copysignf(sooner(rough_reciprocal(fabsf(heading)), STEEPEST_INVERSE), heading);
}

PORTABLE SlabRay slab_ray(Vec3 origin, Vec3 direction) {
    SlabRay ray;
    ray.origin = origin;
    ray.speed = largest_of(direction);
    ray.heading = vec3_scale(direction, rough_reciprocal(ray.speed));
    ray.inverse = vec3(slab_inverse(ray.heading.x), slab_inverse(ray.heading.y), slab_inverse(ray.heading.z));
    const bool by_x = fabsf(direction.x) == ray.speed, by_y = fabsf(direction.y) == ray.speed;
    const float fastest = by_x ? direction.x : by_y ? direction.y : direction.z;
    ray.nearer = (ray.inverse.x < 0 ? 0xAA : 0x55) | (ray.inverse.y < 0 ? 0xCC00 : 0x3300) |
                 (ray.inverse.z < 0 ? 0xF00000 : 0x0F0000) | (by_x ? FASTEST_X : 0) | (by_y ? FASTEST_Y : 0) |
                 (fastest < 0 ? FASTEST_BACKWARDS : 0);
    return ray;
}

// The bit of the slot, among those of a group, that the ray tends to meet first.
PORTABLE uint32_t slab_first_slot(const SlabRay *ray, NodeGroup group) {
    uint32_t slots = group.slots & NODE_INNER_BITS;
    UNROLLED
    for (int axis = 2; axis >= 0; axis--) {
        const uint32_t nearer = slots & ray->nearer >> 8 * axis;
        slots = nearer ? nearer : slots;
    }
    return slots;
}

// A node as a ray sees it.
typedef struct NodeInView {
    Vec3 corner; // from the ray's origin
    float padding;
    float from, to; // the ray's range, in distances
} NodeInView;
