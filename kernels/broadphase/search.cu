// This is the GPU version of search_boxes, which keeps a warp's lanes in step. In the portable version each
// lane finishes at a different time and updates the pair counter separately, which costs more than the
// traversal. Here a warp collects its pairs in shared memory, and then reserves space for them and writes
// them together.
#include "kernels/broadphase/search.h"
#include "kernels/device/cuda/launch.cuh"

namespace {

constexpr uint32_t BLOCK = 128;
constexpr uint32_t KEYS_HELD = 128; // by a warp; more would take room from the cache that holds the tree

__device__ void record_keys(const SearchRound &args, const uint64_t *keys, uint32_t count, uint32_t lane) {
    const uint32_t claimed = lane == 0 && count > 0 ? atomic_add_u32(&args.tally.at->pairs, count) : 0;
    const uint32_t slot = __shfl_sync(ALL_LANES, claimed, 0);
    __syncwarp();
#pragma unroll 1
    for (uint32_t key = lane; key < count && slot + key < args.room; key += WARP) {
        args.keys.at[slot + key] = keys[key];
    }
    __syncwarp();
}

__global__ void __launch_bounds__(BLOCK)
    search_by_warps(const __grid_constant__ SearchRound args, uint32_t count) {
    __shared__ uint64_t held[BLOCK / WARP][KEYS_HELD];
    const uint32_t index = blockIdx.x * BLOCK + threadIdx.x, lane = threadIdx.x % WARP;
    uint64_t *keys = held[threadIdx.x / WARP];
    uint32_t key_count = 0;
    BoxWalk walk = index < count ? box_walk_start(&args, index) : BoxWalk{};
    while (__any_sync(ALL_LANES, box_walk_goes_on(&walk))) {
        uint32_t label = 0;
        const bool hit = box_walk_goes_on(&walk) && box_walk_step(&args.tree, &walk, &label);
        const uint32_t hits = __ballot_sync(ALL_LANES, hit);
        if (hit) {
            keys[key_count + lanes_before(hits, lane)] = pair_key(&args, &walk, label);
        }
        key_count += count_ones(hits);
        if (key_count > KEYS_HELD - WARP) {
            record_keys(args, keys, key_count, lane);
            key_count = 0;
        }
    }
    record_keys(args, keys, key_count, lane);
    box_walk_finish(&args, &walk, index);
}

} // namespace

CUDA_LAUNCHER(search_boxes, SearchRound) {
    search_by_warps<<<cuda_blocks(launch->count, BLOCK), BLOCK, 0, launch->stream>>>(args, launch->count);
}
