// A team of threads that shares out loops. Several callers may use it at once, and each works on its own
// loop too, so a short loop never waits behind a long one. The team's threads spread evenly over the loops.
#pragma once

#include "kernels/device/kernel.h"

typedef struct Team Team;

// `threads` counts the caller.
Team *team_create(unsigned threads, Error *error);
void team_destroy(Team *team);

// Calls `loop` on ranges that together cover [0, count), and returns when all are done. After a stop that
// the caller heeds, no further range is begun.
void team_run(Team *team, KernelLoop *loop, const void *args, uint32_t count);
