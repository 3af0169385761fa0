// The queue's insides, shared by its four files: scheduler.c decides where tasks wait and who takes which,
// threads.c runs them, watcher.c stops those that should not go on, and queue.c is the outside's way in. One
// lock guards it all.
#pragma once

#include <pthread.h>

#include "server/queue/bell.h"
#include "server/queue/queue.h"

typedef struct Line {
    TaskList by_priority[PRIORITY_COUNT];
} Line;

typedef struct Crew Crew;

typedef struct Thread {
    Queue *queue;
    Crew *crew;
    pthread_t handle;
    bool spare;
    Stream *stream; // of a worker
    Stop host_stop; // of any other
    Task *task;     // during a burst
    double busy_since;
} Thread;

// The threads of one executor: the regular ones, and then the spares, each started when the one before gets
// work.
struct Crew {
    const char *name;
    int device; // or ANY_DEVICE on the host
    Line line;  // on a device: the tasks between two bursts there
    Bell work, spare_work;
    bool spins;
    size_t idle, idle_spares;
    size_t regular, started, most;
    Thread *threads;
};

typedef struct DeviceExecutor {
    Crew *crew;
    size_t started_count, claimed, limit;
    bool exclusive;    // a task has it to itself
    bool favour_fresh; // flips with every burst
} DeviceExecutor;

enum { LIGHT_CREW, BULK_CREW, CONTROL_CREW, HOST_CREWS };

struct Queue {
    QueueOptions options;
    pthread_mutex_t lock;
    pthread_cond_t emptied, stopped;
    TaskList all, parked;
    Line fresh; // tasks that want a device and have not started on one
    Crew crews[HOST_CREWS + MAX_DEVICES];
    size_t crew_count;
    DeviceExecutor devices[MAX_DEVICES];
    size_t counted, running;
    size_t on_devices; // tasks that have started on one
    bool quarantine;   // one of them is a suspect
    uint64_t submitted, ended;
    pthread_t watcher;
    double next_hang_ups; // when the watcher next asks which tasks are abandoned
    bool watching, open, lost, stopping;
    size_t thread_count; // with the spares that have not started
    Thread threads[];
};

// Seconds: a new task's patience, and the most that it grows to.
static const double LEAST_PATIENCE = 0.005, MOST_PATIENCE = 0.25;

// All with the lock held.
void scheduler_init(Queue *queue);
void scheduler_admit(Queue *queue, Task *task, Executor executor);
void scheduler_enqueue(Queue *queue, Task *task, Executor executor);
Task *scheduler_take(Queue *queue, Crew *crew, bool spare);
void scheduler_call_spare(const Queue *queue, Crew *crew); // if the crew is stalled and has work
void scheduler_stop(Queue *queue, Task *task, const Error *why);
void scheduler_wake(Queue *queue, Task *task);
void scheduler_retire(Queue *queue, Task *task);
void scheduler_lose_device(Queue *queue, int device, const Error *why);

bool threads_start(Queue *queue, Error *error);
void threads_join(Queue *queue); // without the lock

void watcher_check_deadline(Queue *queue, Task *task, double now);
void *watcher_run(void *untyped); // a thread, given the queue
