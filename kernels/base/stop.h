// Stopping work that is under way: at a deadline, on a cancel, for a client that has gone, or in a drain.
//
// Each thread may heed one Stop, which another thread asks. Streams, the CPU's team, the work meter, outputs
// and the mesh builder look at it, so most code needs nothing. A host loop that can run for more than about
// a tenth of a second without them calls stop_check, and returns its error like any other.
#pragma once

#include "kernels/base/error.h"

BEGIN_C

typedef struct Stop {
    uint32_t asked; // atomic; kernels read it too (kernels/device/work.h)
    Error why;
} Stop;

// The one that this thread heeds, or NULL.
extern __thread const Stop *stop_heeded;

// Once until it is reset. Whoever owns the Stop orders these two, and resets it only while no work heeds it.
void stop_ask(Stop *stop, const Error *why);
void stop_reset(Stop *stop);

static inline bool stop_is_asked(const Stop *stop) {
    return stop && __atomic_load_n(&stop->asked, __ATOMIC_ACQUIRE);
}

// False, with the reason, once this thread's work is to stop. It costs two loads.
static inline bool stop_check(Error *error) {
    const Stop *stop = stop_heeded;
    const bool asked = stop_is_asked(stop);
    if (asked) {
        *error = stop->why;
    }
    return !asked;
}

END_C
