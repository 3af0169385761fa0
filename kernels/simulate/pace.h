// Lets a sequence of passes be written straight down, and still stop anywhere when a slice is spent:
//
//     for (Span span; pace_next(pace, cells, COST, &span);) {
//         args.first = span.first;
//         launch_something(stream, span.count, &args);
//     }
//     if (pace_once(pace)) { ...swap the buffers... }
//
// If the pace is `paused` afterwards, the same code is called again in the next slice. The passes that are
// done are then skipped, and the one that was interrupted goes on. So the code must meet the same passes in
// the same order each time, and whatever may happen only once belongs inside a pass.
#pragma once

#include "kernels/device/stream.h"

typedef struct Pace {
    double budget, launch_cost; // in rays, as stream_slice counts
    bool paused;
    uint32_t pass, passes_met;
    uint64_t done; // items of that pass
    double share;  // of that pass, when it paused
} Pace;

typedef struct Span {
    uint64_t first;
    uint32_t count;
} Span;

// What it costs to read or write a byte of device memory, and to send one to the host.
#define COST_OF_A_BYTE (1.0 / 512)
#define COST_OF_A_DOWNLOADED_BYTE (1.0 / 16)

// A pace that never pauses.
#define UNHURRIED ((Pace){.budget = INFINITY})

// At the start of a slice.
static inline void pace_refill(Pace *pace, const Stream *stream) {
    const double launches = 512;
    pace->budget = stream_slice(stream);
    pace->launch_cost = pace->budget / launches;
    pace->paused = false;
    pace->passes_met = 0;
}

// After a sequence that ended without a pause, before the next.
static inline void pace_restart(Pace *pace) {
    *pace = (Pace){.budget = pace->budget, .launch_cost = pace->launch_cost};
}

// The next items of a pass over `count`, which cost `cost` rays each. False when the pass or the slice is
// over.
static inline bool pace_next(Pace *pace, uint64_t count, double cost, Span *span) {
    if (pace->paused || pace->passes_met < pace->pass) {
        pace->passes_met++;
        return false;
    }
    if (pace->done >= count) {
        pace->passes_met = ++pace->pass;
        pace->done = 0;
        return false;
    }
    if (pace->budget <= 0) {
        pace->paused = true;
        pace->share = (double)pace->done / (double)count;
        return false;
    }
    // A launch is worth an eighth of a slice at least, and ends at a round number, so that it fills a GPU.
    const uint64_t round = 64;
    const uint64_t fits =
        (uint64_t)clamp_f64(max_f64(pace->budget, 64 * pace->launch_cost) / cost, 1, 0x1p30);
    *span =
        (Span){pace->done, (uint32_t)min_u64(fits > round ? fits / round * round : fits, count - pace->done)};
    pace->done += span->count;
    pace->budget -= max_f64(span->count * cost, pace->launch_cost);
    return true;
}

// A pass that is not divided and costs nothing. True once, when the passes before it are done.
static inline bool pace_once(Pace *pace) {
    const bool due = !pace->paused && pace->passes_met == pace->pass;
    pace->passes_met++;
    pace->pass += due;
    return due;
}

// Counts work that was done outside pace_next.
static inline void pace_spend(Pace *pace, double cost) {
    pace->budget -= max_f64(cost, pace->launch_cost);
}

// Passes that copy and fill device memory.
static inline void pace_copy(Pace *pace, Stream *stream, void *target, const void *source, size_t bytes) {
    for (Span span; pace_next(pace, target ? bytes : 0, 2 * COST_OF_A_BYTE, &span);) {
        stream_copy(stream, (uint8_t *)target + span.first, (const uint8_t *)source + span.first, span.count);
    }
}

static inline void pace_fill(Pace *pace, Stream *stream, void *target, uint8_t byte, size_t bytes) {
    for (Span span; pace_next(pace, target ? bytes : 0, COST_OF_A_BYTE, &span);) {
        stream_fill(stream, (uint8_t *)target + span.first, byte, span.count);
    }
}
