// A condition variable, one of whose waiters stays awake for a moment (spin.h).
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "kernels/base/clock.h"
#include "server/base/spin.h"

typedef struct Bell {
    pthread_cond_t sleepers;
    _Atomic(const void *) spinner; // changed under the lock
} Bell;

// With the lock held.
static inline void bell_ring(Bell *bell) {
    if (!atomic_exchange(&bell->spinner, NULL)) {
        pthread_cond_signal(&bell->sleepers);
    }
}

// As pthread_cond_wait, after spinning for up to `seconds` if no other thread is.
static inline void bell_wait(Bell *bell, pthread_mutex_t *lock, double seconds) {
    const double until = seconds > 0 && !bell->spinner ? clock_now() + seconds : 0;
    if (until > 0) {
        bell->spinner = &until;
        pthread_mutex_unlock(lock);
        while (bell->spinner == &until && clock_now() < until) {
            spin_once();
        }
        pthread_mutex_lock(lock);
        if (bell->spinner != &until) {
            return;
        }
        bell->spinner = NULL;
    }
    pthread_cond_wait(&bell->sleepers, lock);
}

static inline void bell_ring_all(Bell *bell) {
    bell->spinner = NULL;
    pthread_cond_broadcast(&bell->sleepers);
}
