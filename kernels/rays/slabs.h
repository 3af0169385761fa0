// A ray against the eight boxes of a node. Each box is padded by more than the triangle test and this one can
// round, so it is never missed by a ray that hits a triangle inside it. How many more are entered may differ
// between processors; no answer does.
#pragma once

#include "kernels/rays/slab_ray.h"

#if defined(__AVX2__) && !defined(__CUDACC__)
#include "kernels/rays/slabs_avx2.h"
#else

#if defined(__CUDA_ARCH__)
#include "kernels/rays/slabs.cuh"
#else

// The slot_bits of the boxes that the ray enters. Those of empty slots may be among them.
PORTABLE uint32_t slots_entered(const Node *node, const SlabRay *ray, NodeInView view) {
    float entries[NODE_WIDTH], exits[NODE_WIDTH];
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        entries[slot] = view.from;
        exits[slot] = view.to;
    }
    for (int axis = 0; axis < 3; axis++) {
        const float inverse = vec3_axis(ray->inverse, axis), step = node_length(node, axis) * inverse;
        const float base = vec3_axis(view.corner, axis) * inverse, margin = view.padding * fabsf(inverse);
        const bool backwards = inverse < 0;
        UNROLLED
        for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
            entries[slot] =
                later(node_plane_steps(node, axis, slot, backwards) * step + (base - margin), entries[slot]);
            exits[slot] =
                sooner(node_plane_steps(node, axis, slot, !backwards) * step + (base + margin), exits[slot]);
        }
    }
    uint32_t entered = 0;
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        entered |= entries[slot] <= exits[slot] ? slot_bits(slot) : 0;
    }
    return entered;
}

#endif

// The node's contents in the slots that the ray enters within its range. `rounding` is a share of the
// distance to the node's farthest corner.
PORTABLE uint32_t node_entered(const Node *node, const SlabRay *ray, float rounding, float t_min,
                               float t_max) {
    const Vec3 corner = vec3_sub(node->corner, ray->origin);
    const NodeInView view = {corner, rounding * (largest_of(corner) + node_length(node, NODE_SIDE)),
                             t_min * ray->speed, t_max * ray->speed};
    return node->contents & slots_entered(node, ray, view);
}

#endif
