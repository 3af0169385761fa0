// The queue and the threads that serve it: host threads in three executors, and several workers on each
// device.
//
// Higher priorities go first. A task that wants the device again goes to the back, and workers alternate
// between such tasks and ones that have not started, so that small jobs get by and long ones still advance.
//
// No estimate can keep every burst short, so each executor also has spare threads. A waiting task gets one
// when every busy thread has been in its burst for longer than the task's patience. That starts at a few
// milliseconds and grows with the time that the task has had, so short tasks go first.
#pragma once

#include "server/queue/task.h"
#include "server/service/devices.h"

typedef struct Queue Queue;

typedef struct QueueOptions {
    const Devices *devices;
    size_t capacity;
    unsigned workers, host_threads;
    unsigned spare_threads; // of each executor
    double hang_timeout;
    bool spins; // see spin.h
    // A device is lost. Called for each task that had started on any device, with the queue locked; `alone`
    // if no other had. Those on that device then end with ERROR_DEVICE_FAULT, and all others with
    // ERROR_NOT_READY.
    void (*blame)(void *context, const char *tag, bool alone);
    void (*lost)(void *context, const Error *why); // once, after the blame
    void *context;
} QueueOptions;

Queue *queue_start(const QueueOptions *options, Error *error);

// When it is empty.
void queue_destroy(Queue *queue);

// ERROR_BUSY when it is full, ERROR_NOT_READY when it is closed; `end` is then not called.
bool queue_submit(Queue *queue, Task *task, Executor executor, Error *error);

// Whether queue_submit would take a task now.
bool queue_has_room(Queue *queue, Error *error);

// Whether it would, if it were not full.
bool queue_is_open(Queue *queue, Error *error);

// Asks the tasks now, and not only in a while, whether they are abandoned.
void queue_look_for_abandoned(Queue *queue);

// Ends all tasks, and cuts their bursts short.
void queue_stop(Queue *queue, const Error *why);

// Ends the tasks with this tag that are parked, or as soon as they park, with no error.
void queue_wake(Queue *queue, const char *tag);

// Takes no more tasks, and ends the parked ones.
void queue_close(Queue *queue);

// Whether it emptied within that time.
bool queue_wait_empty(Queue *queue, double seconds);

// Of the task with this tag, or negative if there is none.
double queue_progress(Queue *queue, const char *tag);

typedef struct QueueCounts {
    bool open;
    size_t capacity, waiting, running;
    uint64_t submitted, ended;
    double longest_burst; // seconds so far, among those that are running on a device or the host
    size_t running_on[MAX_DEVICES];
} QueueCounts;
QueueCounts queue_counts(Queue *queue);
