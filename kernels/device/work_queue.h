// A work queue hands items from one kernel to the next without the host learning how many there are, as in
// Pharr, Jakob and Humphreys, "Physically Based Rendering", 4th edition, chapter 15.
//
// The queue is only the count. The items lie in the caller's own arrays, which have room for all that may be
// pushed. They land in no fixed order, so an item must carry whatever its result depends on.
#pragma once

#include "kernels/device/stream.h"

typedef struct WorkQueue {
    DeviceU32 size;
} WorkQueue;

// Gives the place for a new item.
PORTABLE uint32_t work_queue_push(WorkQueue queue) {
    return atomic_claim_u32(queue.size.at, 1);
}

// For a kernel that runs after those that push.
PORTABLE uint32_t work_queue_size(WorkQueue queue) {
    return *queue.size.at;
}

// Makes `count` empty queues in scratch memory, and gives the first.
static inline WorkQueue work_queues_new(Stream *stream, uint32_t count) {
    WorkQueue first;
    SCRATCH_NEW(stream, first.size, count);
    DEVICE_FILL(stream, first.size, 0, count);
    return first;
}

static inline WorkQueue work_queue_at(WorkQueue first, uint32_t number) {
    const WorkQueue queue = {{first.size.at ? first.size.at + number : NULL}};
    return queue;
}

// How many indices to launch for a queue of at most `most` items, without waiting for a GPU. The kernel must
// pass over those from work_queue_size on.
static inline uint32_t work_queue_launch_size(Stream *stream, WorkQueue queue, uint32_t most) {
    return stream_device_info(stream)->kind == DEVICE_CPU ? stream_read_u32(stream, queue.size, 0) : most;
}
