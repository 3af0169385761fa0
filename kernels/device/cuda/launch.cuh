// What CUDA launchers are made of. A tuned override includes this and its kernel's header, and defines
//
//     CUDA_LAUNCHER(name, Args) { my_kernel<<<blocks, threads, 0, launch->stream>>>(args, launch->count); }
//
// It must write the bytes that the plain form writes, which `facetd selftest` holds it to.
#pragma once

#include <cuda_runtime.h>

#include "kernels/maths/maths.h"

struct CudaLaunch {
    cudaStream_t stream;
    uint32_t count;      // of indices; never 0
    uint32_t processors; // for sizing a persistent grid
};

constexpr uint32_t WARP = 32, ALL_LANES = ~0U, PLAIN_BLOCK = 128;

// How many of a vote's `lanes` come before this one.
__device__ __forceinline__ uint32_t lanes_before(uint32_t lanes, uint32_t lane) {
    return count_ones(lanes & ((1U << lane) - 1));
}

inline uint32_t cuda_blocks(uint64_t count, uint32_t block) {
    return (uint32_t)divide_up(count, block);
}

#define CUDA_LAUNCHER(function, Args)                                                    \
    static void typed_launch_##function(const CudaLaunch *launch, const Args &args);     \
    extern "C" void cuda_launch_##function(const CudaLaunch *launch, const void *args) { \
        typed_launch_##function(launch, *static_cast<const Args *>(args));               \
    }                                                                                    \
    static void typed_launch_##function(const CudaLaunch *launch, const Args &args)

#define CUDA_PLAIN_LAUNCHER(function, Args)                                                            \
    __global__ static void __launch_bounds__(PLAIN_BLOCK)                                              \
        plain_##function(const __grid_constant__ Args args, uint32_t count) {                          \
        const uint32_t index = blockIdx.x * PLAIN_BLOCK + threadIdx.x;                                 \
        if (index < count) {                                                                           \
            function(&args, index);                                                                    \
        }                                                                                              \
    }                                                                                                  \
    CUDA_LAUNCHER(function, Args) {                                                                    \
        plain_##function<<<cuda_blocks(launch->count, PLAIN_BLOCK), PLAIN_BLOCK, 0, launch->stream>>>( \
            args, launch->count);                                                                      \
    }
