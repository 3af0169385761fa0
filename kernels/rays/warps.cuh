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

constexpr uint32_t BLOCK = 128;
constexpr uint32_t TILE_WIDTH = 8, TILE_HEIGHT = WARP / TILE_WIDTH, BLOCK_HEIGHT = BLOCK / TILE_WIDTH;
constexpr uint32_t TALLEST_GRID = 65535;

// In lanes of a full warp: how many must wait for a new ray, for a triangle's test, or to enter an instance,
// before the warp stops to serve them. All are on wide plateaus.
__host__ __device__ constexpr uint32_t idle_quorum(bool has_tree) {
    return has_tree ? 8 : 10;
}
constexpr uint32_t TEST_QUORUM = 9, ENTRY_QUORUM = 8;
static_assert(TEST_QUORUM + ENTRY_QUORUM <= WARP, "or every lane could wait for ever");

// Of a stack, in shared memory. They pay only under a top tree, whose stacks are deep. An odd number keeps
// the lanes in different banks.
constexpr uint32_t FAST_ENTRIES = 13;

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
    std::conditional_t<OF_CAMERA, Args, const Args &> args = given;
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

__device__ __forceinline__ uint32_t lanes_that(bool condition) {
    return count_ones(__ballot_sync(ALL_LANES, condition));
}

// Of the sources of a batch, only a list goes in turns. Knowing that saves the compiler registers.
template <typename Query, typename Args>
__device__ __forceinline__ Ray start_listed(const Args &given, uint32_t place, typename Query::State *state) {
    if constexpr (requires { given.batch; }) {
        Args args = given;
        args.batch.source.kind = SOURCE_LIST;
        return Query::start(&args, place, state);
    } else {
        return Query::start(&given, place, state);
    }
}

// The calling thread's own. The empty asm keeps their address in a register, which the compiler would
// otherwise work out again at every use.
__device__ __forceinline__ NodeGroup *fast_entries() {
    __shared__ NodeGroup entries[BLOCK][FAST_ENTRIES];
    uint32_t address = __cvta_generic_to_shared(entries[threadIdx.x]);
    asm volatile("" : "+r"(address));
    return static_cast<NodeGroup *>(__cvta_shared_to_generic(address));
}

__device__ __forceinline__ void abandon(Walk *walk) {
    walk->node_group.slots = walk->leaf_group.waiting = walk->depth = 0;
}

// One step for a whole warp, of which `walkers` lanes are not idle.
//
// Fewer lanes have a leaf than a node, so they wait for company. They open no nodes meanwhile: the leaf may
// rule those out, and in a tree that outgrows the cache, reading them costs more than waiting.
template <typename Query, bool HAS_TOP>
__device__ __forceinline__ void take_turn(Walk *walk, WalkStack stack, const TopLevel *top_level,
                                          typename Query::State *state, uint32_t walkers) {
    const bool in_mesh = !HAS_TOP || walk->leaves;
    if (!walk->leaf_group.waiting && !node_group_is_empty(walk->node_group)) {
        walk_open_node(walk, walk_take_node(walk, stack, top_level, HAS_TOP), top_level, HAS_TOP);
    }
    const bool has_leaf = walk->leaf_group.waiting;
    const bool tests = lanes_that(has_leaf && in_mesh) * WARP >= TEST_QUORUM * walkers,
               enters = HAS_TOP && lanes_that(has_leaf && !in_mesh) * WARP >= ENTRY_QUORUM * walkers;
    if (has_leaf && (in_mesh ? tests : enters)) {
        Hit hit = hit_none();
        if (walk_open_leaf(walk, stack, top_level, HAS_TOP, &hit) &&
            !Query::visit(state, &hit, &walk->ray.t_max)) {
            abandon(walk);
        }
    }
    walk_leave_instance(walk, stack, top_level, HAS_TOP);
    if (node_group_is_empty(walk->node_group) && walk->depth > (HAS_TOP ? walk->floor : 0)) {
        walk->node_group = stack_get(stack, --walk->depth);
    }
}

template <typename Query, bool HAS_TOP, typename Args>
__global__ void __launch_bounds__(BLOCK, resident_blocks(HAS_TOP, false))
    walk_in_turns(const __grid_constant__ Args args, uint32_t count, uint32_t *cursor) {
    // Rays from a work queue are counted on the device, and the launch only bounds them.
    if constexpr (requires { Query::count; }) {
        count = Query::count(&args);
    }
    const TopLevel &top_level = ground(args).top_level;
    const uint32_t lane = threadIdx.x % WARP;
    NodeGroup entries[WALK_STACK];
    WalkStack stack = walk_stack(entries);
    if constexpr (HAS_TOP) {
        stack = {entries, fast_entries(), FAST_ENTRIES};
    }
    Walk walk = {};
    typename Query::State state = {};
    bool unfinished = false, more = true;
    uint32_t steps = 0;
    for (;;) {
        if (!walk_is_idle(&walk) && steps >= WORK_QUANTUM) {
            steps -= WORK_QUANTUM;
            if (!work_charge(&ground(args).meter)) {
                abandon(&walk);
            }
        }
        // Starting and finishing are dear, so lanes wait to do them together.
        const bool is_idle = walk_is_idle(&walk);
        if (is_idle && unfinished) {
            Query::finish(&args, &state);
            unfinished = false;
        }
        const uint32_t idle = __ballot_sync(ALL_LANES, is_idle);
        if (!more && idle == ALL_LANES) {
            return;
        }
        if (more) {
            const uint32_t first =
                __shfl_sync(ALL_LANES, lane == 0 ? atomicAdd(cursor, count_ones(idle)) : 0, 0);
            const uint32_t place = first + lanes_before(idle, lane);
            // A vote tells the compiler that the lanes agree.
            more = __any_sync(ALL_LANES, first + count_ones(idle) < count);
            if (is_idle && place < count) {
                walk_start(&walk, &top_level, HAS_TOP, start_listed<Query>(args, place, &state));
                unfinished = true;
                steps = 0;
            }
        }
        // The meter's atomic stays outside this loop, as in walk_a_quantum.
        const uint32_t fewest_walking = more ? WARP - idle_quorum(HAS_TOP) + 1 : 1;
        for (uint32_t walkers;
             (walkers = lanes_that(!walk_is_idle(&walk) && steps < WORK_QUANTUM)) >= fewest_walking;
             steps++) {
            take_turn<Query, HAS_TOP>(&walk, stack, &top_level, &state, walkers);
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
