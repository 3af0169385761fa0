// The GPU's versions of the tallies. A block has one table in shared memory, and a few blocks to a
// multiprocessor stride through all the values, so few additions reach global memory.
#include "kernels/device/cuda/launch.cuh"
#include "kernels/histogram/tally.h"

namespace {

constexpr uint32_t BLOCK = 1024;

__global__ void __launch_bounds__(BLOCK) tally_slots_together(const __grid_constant__ Tallying args) {
    __shared__ uint32_t slots[TALLY_TABLE], counts[TALLY_TABLE];
    for (uint32_t place = threadIdx.x; place < TALLY_TABLE; place += BLOCK) {
        slots[place] = NO_SLOT;
        counts[place] = 0;
    }
    __syncthreads();
#pragma unroll 4
    for (uint32_t at = blockIdx.x * BLOCK + threadIdx.x; at < args.count; at += gridDim.x * BLOCK) {
        const uint32_t slot = slot_of(&args, at), place = slot % TALLY_TABLE;
        if (slot == NO_SLOT) {
            continue;
        }
        uint32_t owner = atomic_load_u32(&slots[place]);
        owner = owner == NO_SLOT ? atomicCAS(&slots[place], NO_SLOT, slot) : owner;
        if (owner == slot || owner == NO_SLOT) {
            atomicAdd(&counts[place], 1);
        } else {
            atomic_add_u64(&args.tallies.at[slot], 1);
        }
    }
    __syncthreads();
    for (uint32_t place = threadIdx.x; place < TALLY_TABLE; place += BLOCK) {
        if (counts[place] > 0) {
            atomic_add_u64(&args.tallies.at[slots[place]], counts[place]);
        }
    }
}

// Each lane has a column of the table, and so a bank, to itself: the time does not depend on the values.
__global__ void __launch_bounds__(BLOCK) tally_bytes_together(const __grid_constant__ Tallying args) {
    __shared__ uint32_t counts[256][WARP];
    const uint32_t lane = threadIdx.x % WARP, thread = blockIdx.x * BLOCK + threadIdx.x,
                   threads = gridDim.x * BLOCK;
    for (uint32_t slot = threadIdx.x / WARP; slot < 256; slot += BLOCK / WARP) {
        counts[slot][lane] = 0;
    }
    __syncthreads();
    const uint32_t vectors = uintptr_t(args.values.at) % sizeof(uint4) ? 0 : args.count / sizeof(uint4);
#pragma unroll 4
    for (uint32_t at = thread; at < vectors; at += threads) {
        const uint4 vector = __ldg(reinterpret_cast<const uint4 *>(args.values.at) + at);
        const uint32_t words[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
        for (uint32_t byte = 0; byte < sizeof vector; byte++) {
            atomicAdd(&counts[words[byte / 4] >> byte % 4 * 8 & 0xFF][lane], 1);
        }
    }
    for (uint32_t at = vectors * sizeof(uint4) + thread; at < args.count; at += threads) {
        atomicAdd(&counts[args.values.at[at]][lane], 1);
    }
    __syncthreads();
    if (threadIdx.x < 256) {
        uint32_t sum = 0;
        for (uint32_t column = 0; column < WARP; column++) {
            sum += counts[threadIdx.x][(column + lane) % WARP];
        }
        atomic_add_u64(&args.tallies.at[threadIdx.x], sum);
    }
}

} // namespace

CUDA_LAUNCHER(tally_slots, Tallying) {
    tally_slots_together<<<min_u32(launch->count, 2 * launch->processors), BLOCK, 0, launch->stream>>>(args);
}

CUDA_LAUNCHER(tally_bytes, Tallying) {
    tally_bytes_together<<<min_u32(launch->count, launch->processors), BLOCK, 0, launch->stream>>>(args);
}
