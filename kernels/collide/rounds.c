#include "kernels/collide/rounds.h"

#include "kernels/collide/list.h"

enum {
    // The stack's size, in pairings. A larger one would put off the first witnesses, which rule out the rest.
    STACK_PER_TRIANGLE = 16,
    STACK_PER_SLICE_ITEM = 2,
    SMALLEST_STACK = 1 << 17,
    // Kept back, so that on a full stack one pairing at a time can still go down both trees.
    STACK_RESERVE = MOST_BRANCHES * 2 * (TREE_DEPTH + 1),

    RAYS_PER_TASK = 16,
    ROOM_PER_TASK = 16,
    // The steps that a task may take before it shares out the rest. A GPU's round lasts as long as its
    // slowest.
    GPU_ALLOWANCE = 32,
    CPU_ALLOWANCE = 512,
};

Rounds descent_start(Descent *descent, Stream *stream, Arena *arena, uint32_t pair_count,
                     uint64_t triangle_count) {
    const uint64_t useful =
        min_u64(triangle_count * STACK_PER_TRIANGLE, (uint64_t)stream_slice(stream) * STACK_PER_SLICE_ITEM);
    Rounds rounds = {.pair_count = pair_count, .stack_capacity = (uint32_t)max_u64(SMALLEST_STACK, useful)};
    descent->first_fresh = 0;
    ARENA_NEW(stream, arena, rounds.pairings, rounds.stack_capacity);
    ARENA_NEW(stream, arena, descent->popped, rounds.stack_capacity / MOST_BRANCHES);
    ARENA_NEW(stream, arena, descent->tally, 1);
    ARENA_NEW(stream, arena, descent->witness_leaves, pair_count);
    ARENA_NEW(stream, arena, descent->witnesses, pair_count);
    DEVICE_FILL(stream, descent->witnesses, 0xFF, pair_count);
    return rounds;
}

// Opens as many pairings as the stack is sure to have room for: the newest, which are the deepest, and then
// fresh pairs.
uint32_t descent_round(Descent *descent, Rounds *rounds, Stream *stream) {
    const uint32_t vacant = rounds->stack_capacity - rounds->stack_size;
    const uint32_t most = max_u32(1, (vacant - min_u32(vacant, STACK_RESERVE)) / MOST_BRANCHES);
    descent->popped_count = min_u32(most, rounds->stack_size);
    const uint32_t fresh = min_u32(most - descent->popped_count, rounds->pair_count - descent->first_fresh);
    rounds->stack_size -= descent->popped_count;
    descent->room = DEVICE_OFFSET(rounds->pairings, rounds->stack_size);
    descent->room_size = rounds->stack_capacity - rounds->stack_size;
    DEVICE_COPY(stream, descent->popped, descent->room, descent->popped_count);
    DEVICE_FILL(stream, descent->tally, 0, 1);
    launch_open_pairings(stream, descent->popped_count + fresh, descent);

    DescentTally tally;
    DOWNLOAD(stream, &tally, descent->tally, 1);
    launch_collide_leaves(stream, tally.leaves, descent);
    launch_keep_witness_leaves(stream, tally.leaves, descent);
    descent->first_fresh += fresh;
    rounds->stack_size += tally.branches;
    rounds->done = rounds->stack_size == 0 && descent->first_fresh == rounds->pair_count;
    return descent->popped_count + fresh + tally.leaves;
}

Rounds sweep_start(Sweep *sweep, Stream *stream, Arena *arena, uint32_t pair_count, uint64_t triangle_count) {
    const uint64_t most =
        min_u64(divide_up(stream_slice(stream), RAYS_PER_TASK), pair_count + triangle_count + 1);
    Rounds rounds = {.pair_count = pair_count, .stack_capacity = (uint32_t)most * ROOM_PER_TASK};
    sweep->first_fresh = 0;
    sweep->allowance = stream_device_info(stream)->kind == DEVICE_CPU ? CPU_ALLOWANCE : GPU_ALLOWANCE;
    ARENA_NEW(stream, arena, rounds.tasks, rounds.stack_capacity);
    ARENA_NEW(stream, arena, sweep->popped, most);
    ARENA_NEW(stream, arena, sweep->records, sweep->mode == CONTACT_DISTANCE ? most : 0);
    ARENA_NEW(stream, arena, sweep->tally, 1);
    return rounds;
}

uint32_t sweep_round(Sweep *sweep, Rounds *rounds, Stream *stream, uint32_t pose_count) {
    const uint32_t most = rounds->stack_capacity / ROOM_PER_TASK;
    sweep->popped_count = min_u32(most, rounds->stack_size);
    const uint32_t fresh = min_u32(most - sweep->popped_count, rounds->pair_count - sweep->first_fresh);
    rounds->stack_size -= sweep->popped_count;
    sweep->room = DEVICE_OFFSET(rounds->tasks, rounds->stack_size);
    sweep->room_size = rounds->stack_capacity - rounds->stack_size;
    DEVICE_COPY(stream, sweep->popped, sweep->room, sweep->popped_count);
    DEVICE_FILL(stream, sweep->tally, 0, 1);
    launch_probe_pairs(stream, sweep->mode == CONTACT_DISTANCE ? 0 : fresh, sweep);
    launch_sweep_pairs(stream, sweep->popped_count + fresh, sweep);
    launch_keep_nearest_pairs(stream, sweep->mode == CONTACT_DISTANCE ? pose_count : 0, sweep);

    SweepTally tally;
    DOWNLOAD(stream, &tally, sweep->tally, 1);
    sweep->first_fresh += fresh;
    rounds->stack_size += min_u32(tally.tasks, sweep->room_size);
    rounds->done = rounds->stack_size == 0 && sweep->first_fresh == rounds->pair_count;
    return sweep->popped_count + fresh + tally.steps;
}
