// The plain nearest_search, in fewer registers than the compiler would take, so that more warps hide each
// other's waits.
#include "kernels/device/cuda/launch.cuh"
#include "kernels/rays/nearest_kernels.h"

namespace {

constexpr uint32_t BLOCK = 128, RESIDENT_BLOCKS = 5;

template <bool HAS_TOP>
__global__ void __launch_bounds__(BLOCK, RESIDENT_BLOCKS)
    search_nearest(const __grid_constant__ Seeking given, uint32_t count) {
    Seeking args = given;
    args.top_level.has_tree = HAS_TOP;
    const uint32_t place = blockIdx.x * BLOCK + threadIdx.x;
    if (place < count) {
        nearest_search(&args, place);
    }
}

} // namespace

CUDA_LAUNCHER(nearest_search, Seeking) {
    const auto kernel = args.top_level.has_tree ? search_nearest<true> : search_nearest<false>;
    kernel<<<cuda_blocks(launch->count, BLOCK), BLOCK, 0, launch->stream>>>(args, launch->count);
}
