#include <string.h>

#include "server/base/condition.h"
#include "server/queue/state.h"

static const double WATCH_INTERVAL = 0.02;
static const double HANG_UP_INTERVAL = 0.25; // each look costs a system call a task
static const double SPIN_SECONDS = 300e-6;   // a client's round trip on loopback
static const double CPU_PATIENCE = 10;

static bool is_late(const TaskTerms *terms, double now, Error *why) {
    const bool late = terms->deadline > 0 && now > terms->deadline;
    if (late) {
        error_set(why, ERROR_DEADLINE, "the job did not end within its timeout");
    }
    return late;
}

static void end_task(Queue *queue, Task *task) {
    scheduler_retire(queue, task);
    pthread_mutex_unlock(&queue->lock);
    task->end(task);
    pthread_mutex_lock(&queue->lock);
    if (++queue->ended == queue->submitted) {
        pthread_cond_broadcast(&queue->emptied);
    }
}

static void run_burst(Queue *queue, Thread *thread, Task *task) {
    const double now = clock_now();
    if (!task->queue.stop.code) {
        is_late(&task->queue.terms, now, &task->queue.stop);
    }
    if (task->queue.stop.code || task->queue.over) {
        task->error = task->queue.stop;
        end_task(queue, task);
        return;
    }
    task->queue.running = true;
    queue->running++;
    thread->busy_since = now;
    pthread_mutex_unlock(&queue->lock);
    const Executor next = task->run(task, thread->stream);
    pthread_mutex_lock(&queue->lock);
    // On a host thread it is only the stored error of an earlier job, being reported.
    if (task->error.code == ERROR_DEVICE_FAULT && thread->executor == EXECUTOR_DEVICE) {
        scheduler_lose_device(queue, thread->device, &task->error);
    }
    thread->busy_since = 0;
    queue->running--;
    task->queue.running = false;
    if (next == EXECUTOR_NONE) {
        end_task(queue, task);
    } else {
        scheduler_enqueue(queue, task, next);
    }
}

static void await_work(Queue *queue, const Thread *thread) {
    const double spin = queue->options.spins && thread->executor != EXECUTOR_BULK ? SPIN_SECONDS : 0;
    if (thread->executor != EXECUTOR_DEVICE) {
        bell_wait(thread->executor == EXECUTOR_BULK ? &queue->bulk.work : &queue->light.work, &queue->lock,
                  spin);
        return;
    }
    DeviceExecutor *executor = &queue->devices[thread->device];
    executor->idle_workers++;
    bell_wait(&executor->work, &queue->lock, spin);
    executor->idle_workers--;
}

static void watch_workers(Queue *queue, double now) {
    for (const Thread *thread = queue->threads; thread < queue->threads + queue->thread_count; thread++) {
        if (thread->executor != EXECUTOR_DEVICE || thread->busy_since == 0) {
            continue;
        }
        const bool on_cpu = stream_device_info(thread->stream)->kind == DEVICE_CPU;
        const double patience = queue->options.hang_timeout * (on_cpu ? CPU_PATIENCE : 1);
        if (now - thread->busy_since > patience) {
            Error why;
            error_set(&why, ERROR_DEVICE_FAULT, "the device has not answered for %.0f s (hang-timeout)",
                      patience);
            scheduler_lose_device(queue, thread->device, &why);
        }
    }
}

// Deadlines, clients that have gone, and devices that hang.
static void watch(Queue *queue) {
    while (!queue->stopping) {
        const double now = clock_now();
        const bool hang_ups = now >= queue->next_hang_ups;
        queue->next_hang_ups = hang_ups ? now + HANG_UP_INTERVAL : queue->next_hang_ups;
        Task *task;
        TAILQ_FOREACH (task, &queue->all, queue.among_all) {
            Error why;
            if (is_late(&task->queue.terms, now, &why)) {
                scheduler_stop(queue, task, &why);
            } else if (hang_ups && task->abandoned && task->abandoned(task)) {
                error_set(&why, ERROR_CANCELLED, "the client has gone");
                scheduler_stop(queue, task, &why);
            }
        }
        watch_workers(queue, now);
        while (!queue->stopping && clock_now() < now + WATCH_INTERVAL) {
            condition_wait_until(&queue->stopped, &queue->lock, now + WATCH_INTERVAL);
        }
    }
}

static void *serve(void *argument) {
    Thread *thread = argument;
    Queue *queue = thread->queue;
    pthread_mutex_lock(&queue->lock);
    if (thread->executor == EXECUTOR_NONE) {
        watch(queue);
    }
    while (!queue->stopping) {
        Task *task = scheduler_take(queue, thread);
        if (task) {
            run_burst(queue, thread, task);
        } else {
            await_work(queue, thread);
        }
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static bool start_thread(Queue *queue, Executor executor, int device, Error *error) {
    static const char *const NAMES[] = {[EXECUTOR_NONE] = "watcher",
                                        [EXECUTOR_LIGHT] = "light",
                                        [EXECUTOR_BULK] = "bulk",
                                        [EXECUTOR_DEVICE] = "worker"};
    Thread *thread = &queue->threads[queue->thread_count];
    *thread = (Thread){.queue = queue, .executor = executor, .device = device};
    if (executor == EXECUTOR_DEVICE) {
        thread->stream = stream_open(queue->options.devices->devices[device], error);
        if (!thread->stream) {
            return false;
        }
    }
    const int failure = pthread_create(&thread->handle, NULL, serve, thread);
    if (failure) {
        stream_close(thread->stream);
        return FAIL(error, ERROR_INTERNAL, "cannot start a thread: %s", strerror(failure));
    }
    pthread_setname_np(thread->handle, NAMES[executor]);
    queue->thread_count++;
    return true;
}

bool threads_start(Queue *queue, Error *error) {
    bool ok = start_thread(queue, EXECUTOR_NONE, ANY_DEVICE, error);
    for (unsigned index = 0; ok && index < queue->options.host_threads; index++) {
        ok = start_thread(queue, EXECUTOR_LIGHT, ANY_DEVICE, error) &&
             start_thread(queue, EXECUTOR_BULK, ANY_DEVICE, error);
    }
    for (size_t index = 0; ok && index < queue->options.devices->count * queue->options.workers; index++) {
        ok = start_thread(queue, EXECUTOR_DEVICE, (int)(index / queue->options.workers), error);
    }
    return ok;
}

void threads_join(Queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_cond_broadcast(&queue->stopped);
    bell_ring_all(&queue->light.work);
    bell_ring_all(&queue->bulk.work);
    for (size_t device = 0; device < queue->options.devices->count; device++) {
        bell_ring_all(&queue->devices[device].work);
    }
    pthread_mutex_unlock(&queue->lock);
    for (Thread *thread = queue->threads; thread < queue->threads + queue->thread_count; thread++) {
        pthread_join(thread->handle, NULL);
        stream_close(thread->stream);
    }
}
