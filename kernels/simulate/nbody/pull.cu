// nbody_pull_f32 in tiles, after Nyland, Harris and Prins, "Fast N-body simulation with CUDA" (2007). A block
// takes one segment through shared memory, and each thread holds several bodies in registers, so that nearly
// every instruction is arithmetic.
#include "kernels/device/cuda/launch.cuh"
#include "kernels/simulate/nbody/pull.h"

constexpr uint32_t HELD = 4, BLOCK_BODIES = HELD * PULL_TILE;

template <bool POTENTIAL>
__global__ static void __launch_bounds__(PULL_TILE) pull_in_tiles(const __grid_constant__ Pulling args) {
    __shared__ Source32 tile[PULL_TILE];
    const uint32_t offset = blockIdx.x * BLOCK_BODIES, first = args.first + offset,
                   last = args.source_count - 1;
    const uint32_t begin = blockIdx.y * args.segment_length;
    const uint32_t end = min_u32(begin + args.segment_length, args.source_count);
    const float softening_square = (float)args.softening_square;
    Vec3 bodies[HELD], sums[HELD];
#pragma unroll
    for (uint32_t held = 0; held < HELD; held++) {
        const Source32 body = args.narrow.at[min_u32(first + held * PULL_TILE + threadIdx.x, last)];
        bodies[held] = vec3(body.x, body.y, body.z);
        sums[held] = vec3(0, 0, 0);
    }
    Source32 next = args.narrow.at[min_u32(begin + threadIdx.x, last)];
    for (uint32_t start = begin; start < end; start += PULL_TILE) {
        __syncthreads();
        tile[threadIdx.x] = next;
        __syncthreads();
        next = args.narrow.at[min_u32(start + PULL_TILE + threadIdx.x, last)];
        if (start + PULL_TILE <= end && (start + PULL_TILE <= first || start >= first + BLOCK_BODIES)) {
#pragma unroll 8
            for (uint32_t source = 0; source < PULL_TILE; source++) {
#pragma unroll
                for (uint32_t held = 0; held < HELD; held++) {
                    sums[held] = pulled_f32(sums[held], bodies[held], tile[source], softening_square, false,
                                            POTENTIAL);
                }
            }
            continue;
        }
        // The tile is the last, or has some of the block's own bodies.
        for (uint32_t source = start; source < min_u32(start + PULL_TILE, end); source++) {
#pragma unroll
            for (uint32_t held = 0; held < HELD; held++) {
                sums[held] = pulled_f32(sums[held], bodies[held], tile[source - start], softening_square,
                                        source == first + held * PULL_TILE + threadIdx.x, POTENTIAL);
            }
        }
    }
#pragma unroll
    for (uint32_t held = 0; held < HELD; held++) {
        const uint32_t body = offset + held * PULL_TILE + threadIdx.x;
        if (body < args.count) {
            args.sums.at[(size_t)blockIdx.y * args.count + body] = vec3_widen(sums[held]);
        }
    }
}

CUDA_LAUNCHER(nbody_pull_f32, Pulling) {
    const dim3 blocks(cuda_blocks(args.count, BLOCK_BODIES), args.segment_count);
    if (args.potential) {
        pull_in_tiles<true><<<blocks, PULL_TILE, 0, launch->stream>>>(args);
    } else {
        pull_in_tiles<false><<<blocks, PULL_TILE, 0, launch->stream>>>(args);
    }
}
