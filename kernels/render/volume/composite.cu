// The composite kernels as they are, with a budget of registers. Left to itself, the compiler spills in some.
#include "kernels/device/cuda/launch.cuh"
#include "kernels/render/volume/composite.h"

namespace {

constexpr uint32_t BLOCK = 128;

// Bytes wait least for memory, so they gain more from registers than from warps.
constexpr uint32_t resident_blocks(uint32_t reading) {
    return reading == 1 ? 4 : 5;
}

template <uint32_t READING>
__global__ void __launch_bounds__(BLOCK, resident_blocks(READING))
    composite(const __grid_constant__ VolumeDrawing args, uint32_t count) {
    const uint32_t index = blockIdx.x * BLOCK + threadIdx.x;
    if (index < count) {
        composite_pixel(&args, READING, index);
    }
}

template <uint32_t READING> void launch_composite(const CudaLaunch *launch, const VolumeDrawing &args) {
    composite<READING><<<cuda_blocks(launch->count, BLOCK), BLOCK, 0, launch->stream>>>(args, launch->count);
}

} // namespace

CUDA_LAUNCHER(composite_bytes, VolumeDrawing) {
    launch_composite<1>(launch, args);
}

CUDA_LAUNCHER(composite_shorts, VolumeDrawing) {
    launch_composite<2>(launch, args);
}

CUDA_LAUNCHER(composite_floats, VolumeDrawing) {
    launch_composite<4>(launch, args);
}

CUDA_LAUNCHER(composite_labels, VolumeDrawing) {
    launch_composite<READ_LABELS>(launch, args);
}
