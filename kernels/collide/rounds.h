// The host's side of the two traversals, each of which empties a shared stack in rounds.
#pragma once

#include "kernels/collide/sweep.h"

typedef struct Rounds {
    uint32_t pair_count;
    uint32_t stack_size, stack_capacity;
    DevicePairings pairings; // the stack of a descent
    DeviceSweepTasks tasks;  // or that of a sweep
    bool done;
} Rounds;

// `triangle_count` is of all the bodies. The stack and the traversal's other memory go in `arena`.
Rounds descent_start(Descent *descent, Stream *stream, Arena *arena, uint32_t pair_count,
                     uint64_t triangle_count);
Rounds sweep_start(Sweep *sweep, Stream *stream, Arena *arena, uint32_t pair_count, uint64_t triangle_count);

// Each does one round, and gives the number of steps that it took.
uint32_t descent_round(Descent *descent, Rounds *rounds, Stream *stream);
uint32_t sweep_round(Sweep *sweep, Rounds *rounds, Stream *stream, uint32_t pose_count);
