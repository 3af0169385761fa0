// The thread that looks out for deadlines, clients that have gone, stalled executors and devices that hang.
#include "server/base/condition.h"
#include "server/queue/state.h"

static const double WATCH_INTERVAL = 0.02;
static const double HANG_UP_INTERVAL = 0.25; // each look costs a system call a task
static const double CPU_PATIENCE = 10;

void watcher_check_deadline(Queue *queue, Task *task, double now) {
    const double deadline = task->terms.deadline;
    if (deadline > 0 && now > deadline) {
        scheduler_stop(queue, task, &(Error){ERROR_DEADLINE, "the job did not end within its timeout"});
    }
}

// A CPU that many long slices share is slow but not hung, so there the job is first asked to stop.
static void watch_worker(Queue *queue, const Thread *thread, double now) {
    const bool on_cpu = stream_device_info(thread->stream)->kind == DEVICE_CPU;
    const double timeout = queue->options.hang_timeout, patience = timeout * (on_cpu ? CPU_PATIENCE : 1);
    const double overrun = now - thread->busy_since - patience;
    Error why;
    if (overrun > (on_cpu ? timeout : 0)) {
        error_set(&why, ERROR_DEVICE_FAULT, "the device has not answered for %.0f s (hang-timeout)",
                  patience);
        scheduler_lose_device(queue, thread->crew->device, &why);
    } else if (overrun > 0) {
        error_set(&why, ERROR_WORK_LIMIT, "one slice of the job took over %.0f s (hang-timeout)", patience);
        scheduler_stop(queue, thread->task, &why);
    }
}

static void look(Queue *queue, double now) {
    const bool hang_ups = now >= queue->next_hang_ups;
    queue->next_hang_ups = hang_ups ? now + HANG_UP_INTERVAL : queue->next_hang_ups;
    Task *task;
    TAILQ_FOREACH (task, &queue->all, queue.among_all) {
        watcher_check_deadline(queue, task, now);
        if (hang_ups && task->abandoned && task->abandoned(task)) {
            scheduler_stop(queue, task, &(Error){ERROR_CANCELLED, "the client has gone"});
        }
    }
    for (const Thread *thread = queue->threads; thread < queue->threads + queue->thread_count; thread++) {
        if (thread->task && thread->stream) {
            watch_worker(queue, thread, now);
        }
    }
    for (Crew *crew = queue->crews; crew < queue->crews + queue->crew_count; crew++) {
        scheduler_call_spare(queue, crew);
    }
}

void *watcher_run(void *untyped) {
    Queue *queue = untyped;
    pthread_mutex_lock(&queue->lock);
    while (!queue->stopping) {
        const double now = clock_now();
        look(queue, now);
        while (!queue->stopping && clock_now() < now + WATCH_INTERVAL) {
            condition_wait_until(&queue->stopped, &queue->lock, now + WATCH_INTERVAL);
        }
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}
