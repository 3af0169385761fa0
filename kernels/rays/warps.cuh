// The walk of traverse.h, arranged for warps. A Query says what is done with it:
//
//     static const Stage &stage(args), meter(args)
//     Ray start<LISTED>(args, place);  bool visit(hit, &t_max);  void finish(args);
//
// Rays that lie side by side take about the same path, so each gets a thread, and a warp gets a tile of them.
// Other rays end at very different times, so warps stay resident and fill their idle lanes with new ones
// (Aila and Laine, "Understanding the efficiency of ray traversal on GPUs", 2009).
#pragma once

#include "kernels/device/cuda/launch.cuh"
#include "kernels/rays/traverse.h"

#ifndef T_BLOCKS
#define T_BLOCKS 7
#endif
#ifndef T_REFILL
#define T_REFILL 8
#endif
#ifndef T_QUORUM
#define T_QUORUM 6
#endif

namespace {

constexpr uint32_t WARP = 32, ALL_LANES = ~0U, BLOCK = 128;
constexpr uint32_t TILE_WIDTH = 8, TILE_HEIGHT = WARP / TILE_WIDTH;

// Of a multiprocessor. It sets how many registers a thread may have.
constexpr uint32_t resident_blocks(bool has_top) {
    return has_top ? 5 : T_BLOCKS;
}

// Tests the leaf that is waiting. False if the query has had enough.
template <bool HAS_TOP, typename Query>
__device__ __forceinline__ bool visit_leaf(Walk &walk, NodeGroup *stack, const Stage &stage, Query &query) {
    Hit hit;
    return !walk_open_leaf(&walk, stack, &stage, HAS_TOP, &hit) || query.visit(hit, &walk.ray.t_max);
}

// The rays are `count` in rows of `row_length`. A block takes tiles side by side.
template <typename Query, bool HAS_TOP>
__global__ void __launch_bounds__(BLOCK, resident_blocks(HAS_TOP))
    walk_in_tiles(const __grid_constant__ typename Query::Args args, uint32_t count, uint32_t row_length,
                  uint32_t tiles_across) {
    const uint32_t tile = blockIdx.x * (BLOCK / WARP) + threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const uint32_t column = tile % tiles_across * TILE_WIDTH + lane % TILE_WIDTH;
    const uint64_t place =
        (uint64_t)(tile / tiles_across * TILE_HEIGHT + lane / TILE_WIDTH) * row_length + column;
    if (column >= row_length || place >= count) {
        return;
    }
    const Stage &stage = Query::stage(args);
    NodeGroup stack[WALK_STACK];
    Walk walk;
    Query query;
    walk_start(&walk, &stage, HAS_TOP, query.template start<false>(args, (uint32_t)place));
    uint32_t steps = 0;
    while (walk_resume(&walk, stack, &stage, HAS_TOP) && work_step(&Query::meter(args), &steps)) {
        if (!walk.leaf_group.waiting) {
            walk_open_node(&walk, stack, &stage, HAS_TOP);
        }
        if (walk.leaf_group.waiting && !visit_leaf<HAS_TOP>(walk, stack, stage, query)) {
            break;
        }
    }
    query.finish(args);
}

template <typename Query, bool HAS_TOP>
__global__ void __launch_bounds__(BLOCK, resident_blocks(HAS_TOP))
    walk_in_turns(const __grid_constant__ typename Query::Args args, uint32_t count, uint32_t *cursor) {
    const Stage &stage = Query::stage(args);
    NodeGroup stack[WALK_STACK];
    Walk walk;
    Query query;
    bool walking = false, unfinished = false;
    uint32_t steps = 0;
    for (bool more = true;;) {
        // Starting and finishing are dear, so lanes wait to do them together.
        if (!walking && unfinished) {
            query.finish(args);
            unfinished = false;
        }
        const uint32_t idle = __ballot_sync(ALL_LANES, !walking);
        if (!more) {
            return;
        }
        uint32_t first = 0;
        if (threadIdx.x % WARP == 0) {
            first = atomicAdd(cursor, count_ones(idle));
        }
        first = __shfl_sync(ALL_LANES, first, 0);
        more = first + count_ones(idle) < count;
        const uint32_t place = first + count_ones(idle & ((1U << threadIdx.x % WARP) - 1));
        if (!walking && place < count) {
            walk_start(&walk, &stage, HAS_TOP, query.template start<true>(args, place));
            walking = !walk_is_idle(&walk);
            unfinished = true;
            steps = 0;
        }
        const uint32_t fewest_walking = more ? WARP - T_REFILL + 1 : 1;
        for (uint32_t walkers; (walkers = count_ones(__ballot_sync(ALL_LANES, walking))) >= fewest_walking;) {
            if (walking && !walk.leaf_group.waiting) {
                walk_open_node(&walk, stack, &stage, HAS_TOP);
            }
            // Fewer lanes have a leaf than a node, so they wait for company.
            const bool has_leaf = walking && walk.leaf_group.waiting;
            if (count_ones(__ballot_sync(ALL_LANES, has_leaf)) * WARP >= T_QUORUM * walkers && has_leaf) {
                walking = visit_leaf<HAS_TOP>(walk, stack, stage, query);
            }
            walking = walking && walk_resume(&walk, stack, &stage, HAS_TOP) &&
                      work_step(&Query::meter(args), &steps);
        }
    }
}

template <typename Query, bool HAS_TOP>
void launch_walks(const CudaLaunch *launch, const typename Query::Args &args, uint32_t row_length,
                  DeviceU32 cursor) {
    const uint32_t count = launch->count;
    if (cursor.at) {
        const uint32_t blocks =
            min_u32(cuda_blocks(count, BLOCK), launch->processors * resident_blocks(HAS_TOP));
        cudaMemsetAsync(cursor.at, 0, sizeof *cursor.at, launch->stream);
        walk_in_turns<Query, HAS_TOP><<<blocks, BLOCK, 0, launch->stream>>>(args, count, cursor.at);
        return;
    }
    const bool has_tiles = row_length >= TILE_WIDTH && count / row_length >= TILE_HEIGHT;
    row_length = has_tiles ? row_length : TILE_WIDTH;
    const uint32_t across = cuda_blocks(row_length, TILE_WIDTH),
                   down = cuda_blocks(divide_up(count, row_length), TILE_HEIGHT);
    walk_in_tiles<Query, HAS_TOP>
        <<<cuda_blocks((uint64_t)across * down * WARP, BLOCK), BLOCK, 0, launch->stream>>>(
            args, count, row_length, across);
}

// In turns if there is a cursor, and else in tiles. `row_length` is 0 for rays that have no rows.
template <typename Query>
void launch_walks(const CudaLaunch *launch, const typename Query::Args &args, uint32_t row_length,
                  DeviceU32 cursor) {
    (Query::stage(args).has_top ? launch_walks<Query, true> : launch_walks<Query, false>)(launch, args,
                                                                                          row_length, cursor);
}

} // namespace
