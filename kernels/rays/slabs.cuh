// slots_entered of slabs.h in half precision, two slots to an instruction. A GPU's walk is bound by the
// instructions of this test.
//
// A plane's byte, read as a half, is itself times 2^-24, so it needs no converting. For halves to suffice,
// the ray's origin moves up to the node, and distances are scaled by the node's extent E. On each axis the
// origin is then within 2 E of the grid's corner, and these can move a plane, in units of E / 2048:
//
//     the rounding of the corner's distance   2
//     the rounding of the step                1
//     the tilt of STEEPEST_INVERSE            1
//     underflow                               1/4
//
// The rounding of the sum does no harm, since it keeps entries and exits in their order.
#pragma once

#include <cuda_fp16.h>

#include "kernels/rays/slab_ray.h"

#define HALF_PADDING (4.5F / 2048)

// What E becomes: the longest step, on the steepest axis and times 2^24, still fits a half.
#define SCALED_EXTENT 0x1p-12F

static __device__ __forceinline__ uint32_t bits_of_halves(__half2 halves) {
    uint32_t bits;
    memcpy(&bits, &halves, sizeof bits);
    return bits;
}

static __device__ __forceinline__ __half2 halves_of_bits(uint32_t bits) {
    return *reinterpret_cast<const __half2 *>(&bits);
}

// Selectors that spread a word's two low planes, or its two high ones, into halves.
constexpr uint32_t LOW_PLANES = 0x4140, HIGH_PLANES = 0x4342;

static __device__ __forceinline__ __half2 pair_distances(uint32_t word, uint32_t selector, __half2 step,
                                                         __half2 base) {
    // __byte_perm would mask the selector first.
    asm("prmt.b32 %0, %0, 0, %1;" : "+r"(word) : "r"(selector));
    return __hfma2(halves_of_bits(word), step, base);
}

// Hopper compares three pairs of integers at once. That orders halves rightly unless they are negative, and
// then an entry becomes 0, and an exit is a miss whichever is taken.
static __device__ __forceinline__ __half2 last_entry(const __half2 at[3]) {
#if __CUDA_ARCH__ >= 900
    return halves_of_bits(
        __vimax3_s16x2_relu(bits_of_halves(at[0]), bits_of_halves(at[1]), bits_of_halves(at[2])));
#else
    return __hmax2(__hmax2(at[0], at[1]), __hmax2(at[2], halves_of_bits(0)));
#endif
}

static __device__ __forceinline__ __half2 first_exit(const __half2 at[3]) {
#if __CUDA_ARCH__ >= 900
    return halves_of_bits(
        __vimin3_s16x2(bits_of_halves(at[0]), bits_of_halves(at[1]), bits_of_halves(at[2])));
#else
    return __hmin2(__hmin2(at[0], at[1]), at[2]);
#endif
}

static __device__ __forceinline__ uint32_t slots_entered(const Node *node, const SlabRay *ray,
                                                         NodeInView view) {
    const float side = node_length(node, NODE_SIDE);
    const float extent = fmaf(2, view.padding, side) + 255 * FINEST_STEP;
    const float fastest = ray->nearer & FASTEST_X   ? view.corner.x
                          : ray->nearer & FASTEST_Y ? view.corner.y
                                                    : view.corner.z;
    const float start =
        later((ray->nearer & FASTEST_BACKWARDS ? -fastest - side : fastest) - view.padding, view.from);
    const float scale = rough_reciprocal(extent) * SCALED_EXTENT,
                padding = fmaf(HALF_PADDING, extent, view.padding);
    const __half2 end = __float2half2_rn(sooner((view.to - start) * scale, 2 * SCALED_EXTENT));

    __half2 entries[NODE_WIDTH / 2][3], exits[NODE_WIDTH / 2][3];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        const float inverse = vec3_axis(ray->inverse, axis), scaled = inverse * scale;
        const float base = fmaf(-start, vec3_axis(ray->heading, axis), vec3_axis(view.corner, axis)) * scaled;
        const __half2 bases =
            __floats2half2_rn(fmaf(-padding, fabsf(scaled), base), fmaf(padding, fabsf(scaled), base));
        const __half2 step = __float2half2_rn(node_length(node, axis) * scaled * 0x1p24F);
        // The selectors are made in the low bits of floats, since the unit for integers is the busy one. No
        // inverse is smaller than 1 by more than its rounding, which the sums round away.
        const float backwards = __saturatef(-inverse), apart = HIGH_PLANES - LOW_PLANES;
        const uint32_t near = bits_of_f32(fmaf(backwards, apart, 0x1p23F + LOW_PLANES)),
                       far = bits_of_f32(fmaf(backwards, -apart, 0x1p23F + HIGH_PLANES));
#pragma unroll
        for (uint32_t pair = 0; pair < NODE_WIDTH / 2; pair++) {
            entries[pair][axis] = pair_distances(node->planes[axis][pair], near, step, __low2half2(bases));
            exits[pair][axis] = pair_distances(node->planes[axis][pair], far, step, __high2half2(bases));
        }
    }
    uint32_t entered = 0;
#pragma unroll
    for (uint32_t pair = 0; pair < NODE_WIDTH / 2; pair++) {
        // Both comparisons are one instruction, which C++ has no way to ask for.
        asm("{ .reg .pred even, odd;\n"
            "setp.le.f16x2 even|odd, %1, %2;\n"
            "@even add.u32 %0, %0, %3;\n"
            "@odd add.u32 %0, %0, %4; }"
            : "+r"(entered)
            : "r"(bits_of_halves(last_entry(entries[pair]))),
              "r"(bits_of_halves(__hmin2(first_exit(exits[pair]), end))), "r"(slot_bits(2 * pair)),
              "r"(slot_bits(2 * pair + 1)));
    }
    return entered;
}
