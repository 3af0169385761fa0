// Waiting on a condition by the clock that never steps.
#pragma once

#include <pthread.h>

#include "kernels/base/clock.h"

// For a condition that condition_wait_until will be used on.
static inline void condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

// `until` is by clock_now.
static inline void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double until) {
    const time_t seconds = (time_t)until;
    const struct timespec moment = {seconds, (long)((until - (double)seconds) * 1e9)};
    pthread_cond_timedwait(condition, lock, &moment);
}
