// A node's housekeeping for the whole fleet. It removes the tombstones whose grace has passed, sweeps the
// shared directory, and queues again the jobs whose messages NATS has lost. It has a thread of its own, since
// in a busy fleet one collection takes minutes, and since the directory may hang.
#pragma once

#include "server/fleet/follower.h"
#include "server/fleet/work_queue.h"

typedef struct Collector {
    Follower *follower;
    WorkQueue *queue;
    _Atomic double next_collection; // by clock_now

    bool started;
    atomic_bool stopping; // set under the lock
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
} Collector;

bool collector_start(Collector *collector, Error *error);
void collector_stop(Collector *collector);

// The next collection is half a grace from now.
void collector_postpone(Collector *collector);
