#pragma once

#include <time.h>

static inline double clock_read(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Seconds that never step, for durations and deadlines.
static inline double clock_now(void) {
    return clock_read(CLOCK_MONOTONIC);
}

// Seconds since 1970, for times that are stored or shown.
static inline double clock_calendar(void) {
    return clock_read(CLOCK_REALTIME);
}
