// The queue's insides, shared by its three files: scheduler.c decides where tasks wait and who takes which,
// threads.c runs them, and queue.c is the outside's way in. One lock guards it all.
#pragma once

#include <pthread.h>

#include "server/queue/bell.h"
#include "server/queue/queue.h"

typedef struct Line {
    TaskList by_priority[PRIORITY_COUNT];
} Line;

typedef struct HostExecutor {
    Line line;
    Bell work;
} HostExecutor;

typedef struct DeviceExecutor {
    Line started; // tasks between two bursts on this device
    Bell work;
    size_t idle_workers;
    size_t started_count, claimed, limit;
    bool exclusive;    // a task has it to itself
    bool favour_fresh; // flips with every burst
} DeviceExecutor;

typedef struct Thread {
    Queue *queue;
    pthread_t handle;
    Executor executor; // EXECUTOR_NONE for the watcher
    int device;
    Stream *stream;
    double busy_since; // 0 while idle
} Thread;

struct Queue {
    QueueOptions options;
    pthread_mutex_t lock;
    pthread_cond_t emptied, stopped;
    TaskList all, parked;
    HostExecutor light, bulk;
    Line fresh; // tasks that want a device and have not started on one
    DeviceExecutor devices[MAX_DEVICES];
    size_t counted, running;
    size_t on_devices; // tasks that have started on one
    bool quarantine;   // one of them is a suspect
    uint64_t submitted, ended;
    double next_hang_ups; // when the watcher next asks which tasks are abandoned
    bool open, lost, stopping;
    size_t thread_count;
    Thread threads[];
};

// All with the lock held.
void scheduler_init(Queue *queue);
void scheduler_admit(Queue *queue, Task *task, Executor executor);
void scheduler_enqueue(Queue *queue, Task *task, Executor executor);
Task *scheduler_take(Queue *queue, const Thread *thread);
void scheduler_stop(Queue *queue, Task *task, const Error *why);
void scheduler_wake(Queue *queue, Task *task);
void scheduler_retire(Queue *queue, Task *task);
void scheduler_lose_device(Queue *queue, int device, const Error *why);

bool threads_start(Queue *queue, Error *error);
void threads_join(Queue *queue);
