// A task is the queue's unit of work. It runs in bursts, and each burst names the executor for the next one.
#pragma once

#include <sys/queue.h>

#include "kernels/device/stream.h"

typedef enum Executor {
    EXECUTOR_NONE,  // it has ended
    EXECUTOR_LIGHT, // a host thread, for work of about a millisecond or less
    EXECUTOR_BULK, // a host thread, for files and disks: apart, so that small requests never wait behind them
    EXECUTOR_CONTROL, // a host thread, for polls, cancels, lists and deletes: it never carries data
    EXECUTOR_DEVICE,  // a worker, with its stream
    EXECUTOR_PARKED,  // nowhere, until it is woken or stopped; then it ends
} Executor;

enum { PRIORITY_COUNT = 10, DEFAULT_PRIORITY = 5, ANY_DEVICE = -1, TASK_TAG_SIZE = 48 };

typedef struct Task Task;
typedef TAILQ_HEAD(TaskList, Task) TaskList;

// Tasks that share a turn run one at a time, in the order of their submission. Start one with turn_init.
typedef struct Turn {
    Task *holder;
    TaskList waiting;
} Turn;

static inline void turn_init(Turn *turn) {
    turn->holder = NULL;
    TAILQ_INIT(&turn->waiting);
}

typedef struct TaskTerms {
    int priority;
    _Atomic double deadline; // by clock_now; 0 for none. A change counts at once, also within a burst
    double progress;
    int device;   // where it must run, or ANY_DEVICE; once it is on a device, that one
    size_t claim; // device memory that must be free of others' claims before it starts; it may grow
    bool alone;   // it needs the device to itself
    bool suspect; // of a fault: it needs all devices to itself, since CUDA's sticky errors reach them all
} TaskTerms;

struct Task {
    // `stream` is NULL on a host thread. The thread heeds the task's stop (kernels/base/stop.h). To fail, set
    // `error` and return EXECUTOR_NONE.
    Executor (*run)(Task *task, Stream *stream);
    // Called once, on a host thread or right after the last burst, with `error` set if it failed or was
    // stopped. The queue does not touch the task afterwards.
    void (*end)(Task *task);
    // Optional: whether nobody waits for it any more. It is called with the queue locked.
    bool (*abandoned)(Task *task);

    Error error;
    TaskTerms terms; // the task's to change during a burst

    // Fixed at submission.
    Turn *turn;              // or NULL
    char tag[TASK_TAG_SIZE]; // by which it can be found and stopped; or ""
    bool uncounted;          // bounded by its owner, not by the queue's capacity
    double patience;         // seconds for which it should rather wait than take a spare thread; may be 0

    // The queue's own, under its lock.
    struct {
        TAILQ_ENTRY(Task) among_all, in_list;
        TaskList *list;          // that it waits in, or NULL
        TaskTerms terms;         // as of the last burst
        int device;              // on which it has started and holds a claim, or ANY_DEVICE
        Executor first_executor; // for when its turn comes
        double patience;
        Stop *running; // during a burst: the one that its thread heeds
        bool woken;
        bool over; // it waits only to be ended
        Error stop;
    } queue;
};
