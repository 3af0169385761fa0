// The walk of traverse.h, arranged for warps, for any query of casting.h.
//
// Rays that lie side by side take about the same path, so each gets a thread, and a warp gets a tile of them.
// Other rays end at very different times, so warps stay resident and fill their idle lanes with new ones
// (Aila and Laine, "Understanding the efficiency of ray traversal on GPUs", 2009).
#pragma once

#include <type_traits>

#include "kernels/device/cuda/launch.cuh"
#include "kernels/rays/source.h"
#include "kernels/rays/traverse.h"

namespace {

constexpr uint32_t WARP = 32, ALL_LANES = ~0U, BLOCK = 128;
constexpr uint32_t TILE_WIDTH = 8, TILE_HEIGHT = WARP / TILE_WIDTH, BLOCK_HEIGHT = BLOCK / TILE_WIDTH;
constexpr uint32_t TALLEST_GRID = 65535;

// In lanes of a full warp. Both are on a wide plateau.
constexpr uint32_t IDLE_TO_REFILL = 10, LEAF_QUORUM = 10;

// Of a multiprocessor: as many as leave a thread the registers that it needs.
constexpr uint32_t resident_blocks(bool has_tree, bool in_tiles) {
    return has_tree ? 5 : in_tiles ? 7 : 6;
}

// The part of a kernel's arguments that has the top level and the meter.
template <typename Args> __host__ __device__ const auto &ground(const Args &args) {
    if constexpr (requires { args.batch; }) {
        return args.batch;
    } else {
        return args;
    }
}

template <typename State_, auto start_, auto visit_, auto finish_> struct Query {
    using State = State_;
    static constexpr auto start = start_;
    static constexpr auto visit = visit_;
    static constexpr auto finish = finish_;
};

// Much of a picture is often background, whose rays are not worth setting a walk up for.
__device__ __forceinline__ bool passes_by(const TopLevel &top_level, const Ray &ray) {
    const float padding =
        4 * RAY_ROUNDING * top_level.distortion * (largest_of(ray.origin) + top_level_reach(&top_level));
    const Vec3 low = vec3_sub(top_level.bounds.min, ray.origin),
               high = vec3_sub(top_level.bounds.max, ray.origin);
    float entry = ray.t_min, exit = ray.t_max;
    for (int axis = 0; axis < 3; axis++) {
        const float inverse = rough_reciprocal(vec3_axis(ray.direction, axis));
        const float at_low = (vec3_axis(low, axis) - padding) * inverse,
                    at_high = (vec3_axis(high, axis) + padding) * inverse;
        entry = later(entry, sooner(at_low, at_high));
        exit = sooner(exit, later(at_low, at_high));
    }
    return entry > exit;
}

// The middle first, where the long walks usually are, so that the short ones fill the wait for the last of
// them.
__device__ __forceinline__ uint32_t middle_out(uint32_t turn, uint32_t count) {
    return turn % 2 ? count / 2 - 1 - turn / 2 : count / 2 + turn / 2;
}

// The rays are `count` in rows of `row_length`, and a block takes tiles one above another. Knowing that the
// rays are an undistorted camera's saves the compiler registers.
template <typename Query, bool HAS_TOP, bool OF_CAMERA, typename Args>
__global__ void __launch_bounds__(BLOCK, resident_blocks(HAS_TOP, true))
    walk_in_tiles(const __grid_constant__ Args given, uint32_t count, uint32_t row_length) {
    // A copy stays in registers only if no pointer into it is kept, as a query without a batch may do.
    std::conditional_t < requires {
        given.batch;
    }
    , Args, const Args & > args = given;
    if constexpr (OF_CAMERA) {
        args.batch.source.kind = SOURCE_CAMERA;
        args.batch.source.view.distortion.fold = 0;
    }
    const uint32_t row = middle_out(blockIdx.y, gridDim.y) * BLOCK_HEIGHT + threadIdx.y;
    const uint32_t column = blockIdx.x * TILE_WIDTH + threadIdx.x;
    const uint64_t place = (uint64_t)row * row_length + column;
    const bool has_ray = column < row_length && place < count;
    const uint32_t lanes = __ballot_sync(ALL_LANES, has_ray);
    if (!has_ray) {
        return;
    }
    typename Query::State state;
    const Ray ray = Query::start(&args, (uint32_t)place, &state);
    if (!passes_by(ground(args).top_level, ray)) {
        walk_through(&ground(args).top_level, HAS_TOP, &ground(args).meter, ray, Query::visit, &state);
    }
    __syncwarp(lanes);
    Query::finish(&args, &state);
}

template <typename Query, bool HAS_TOP, typename Args>
__global__ void __launch_bounds__(BLOCK, resident_blocks(HAS_TOP, false))
    walk_in_turns(const __grid_constant__ Args args, uint32_t count, uint32_t *cursor) {
    // Rays from a work queue are counted on the device, and the launch only bounds them.
    if constexpr (requires { Query::count; }) {
        count = Query::count(&args);
    }
    const TopLevel &top_level = ground(args).top_level;
    NodeGroup stack[WALK_STACK];
    Walk walk;
    typename Query::State state;
    bool walking = false, unfinished = false;
    uint32_t steps = 0;
    for (bool more = true;;) {
        // Starting and finishing are dear, so lanes wait to do them together.
        if (!walking && unfinished) {
            Query::finish(&args, &state);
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
            walk_start(&walk, &top_level, HAS_TOP, Query::start(&args, place, &state));
            walking = !walk_is_idle(&walk);
            unfinished = true;
            steps = 0;
        }
        const uint32_t fewest_walking = more ? WARP - IDLE_TO_REFILL + 1 : 1;
        for (uint32_t walkers; (walkers = count_ones(__ballot_sync(ALL_LANES, walking))) >= fewest_walking;) {
            if (walking && !walk.leaf_group.waiting) {
                walk_open_node(&walk, walk_take_node(&walk, stack, &top_level, HAS_TOP), &top_level, HAS_TOP);
            }
            // Fewer lanes have a leaf than a node, so they wait for company.
            const bool has_leaf = walking && walk.leaf_group.waiting;
            if (count_ones(__ballot_sync(ALL_LANES, has_leaf)) * WARP >= LEAF_QUORUM * walkers && has_leaf) {
                Hit hit;
                walking = !walk_open_leaf(&walk, stack, &top_level, HAS_TOP, &hit) ||
                          Query::visit(&state, &hit, &walk.ray.t_max);
            }
            walking = walking && walk_resume(&walk, stack, &top_level, HAS_TOP) &&
                      work_step(&ground(args).meter, &steps);
        }
    }
}

template <typename Query, bool HAS_TOP, typename Args>
void launch_walks(const CudaLaunch *launch, const Args &args, uint32_t row_length, DeviceU32 cursor) {
    const uint32_t count = launch->count;
    if (cursor.at) {
        const uint32_t blocks =
            min_u32(cuda_blocks(count, BLOCK), launch->processors * resident_blocks(HAS_TOP, false));
        cudaMemsetAsync(cursor.at, 0, sizeof *cursor.at, launch->stream);
        walk_in_turns<Query, HAS_TOP><<<blocks, BLOCK, 0, launch->stream>>>(args, count, cursor.at);
        return;
    }
    const bool has_tiles = row_length >= TILE_WIDTH && count / row_length >= TILE_HEIGHT;
    row_length =
        max_u32(has_tiles ? row_length : TILE_WIDTH, cuda_blocks(count, TALLEST_GRID * BLOCK_HEIGHT));
    const dim3 grid(cuda_blocks(row_length, TILE_WIDTH),
                    cuda_blocks(divide_up(count, row_length), BLOCK_HEIGHT));
    auto kernel = walk_in_tiles<Query, HAS_TOP, false, Args>;
    if constexpr (requires { args.batch; }) {
        const RaySource &source = args.batch.source;
        kernel = source.kind == SOURCE_CAMERA && !distorts(&source.view.distortion)
                     ? walk_in_tiles<Query, HAS_TOP, true, Args>
                     : kernel;
    }
    kernel<<<grid, dim3(TILE_WIDTH, BLOCK_HEIGHT), 0, launch->stream>>>(args, count, row_length);
}

// In turns if there is a cursor, and else in tiles. `row_length` is 0 for rays that have no rows.
template <typename Query, typename Args>
void launch_walks(const CudaLaunch *launch, const Args &args, uint32_t row_length, DeviceU32 cursor) {
    (ground(args).top_level.has_tree ? launch_walks<Query, true, Args>
                                     : launch_walks<Query, false, Args>)(launch, args, row_length, cursor);
}

} // namespace
