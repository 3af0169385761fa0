#include <string.h>

#include "server/queue/state.h"

static const double SPIN_SECONDS = 1.5e-3; // from one picture's request to the next, on loopback

// Each holds pinned memory from the start, and max-work keeps a GPU's slices far shorter than a CPU's.
enum { MOST_GPU_SPARES = 12 };

static Stop *stop_of(Thread *thread) {
    return thread->stream ? stream_stop(thread->stream) : &thread->host_stop;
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

// Gives EXECUTOR_NONE if the task has ended.
static Executor run_burst(Queue *queue, Thread *thread, Task *task) {
    thread->busy_since = clock_now();
    watcher_check_deadline(queue, task, thread->busy_since);
    if (task->queue.stop.code || task->queue.over) {
        task->error = task->queue.stop;
        return EXECUTOR_NONE;
    }
    thread->task = task;
    queue->running++;
    pthread_mutex_unlock(&queue->lock);
    const Executor next = task->run(task, thread->stream);
    const double took = clock_now() - thread->busy_since;
    pthread_mutex_lock(&queue->lock);
    // On a host thread it is only the stored error of an earlier job, being reported.
    if (task->error.code == ERROR_DEVICE_FAULT && thread->stream) {
        scheduler_lose_device(queue, thread->crew->device, &task->error);
    } else if (task->error.code && task->queue.stop.code) {
        task->error = task->queue.stop; // whatever the interrupted code made of it
    }
    task->queue.patience = min_f64(task->queue.patience + took, MOST_PATIENCE);
    thread->task = NULL;
    queue->running--;
    return next;
}

static void run_task(Queue *queue, Thread *thread, Task *task) {
    task->queue.running = stop_of(thread);
    const Executor next = run_burst(queue, thread, task);
    stop_reset(task->queue.running);
    task->queue.running = NULL;
    if (next == EXECUTOR_NONE) {
        end_task(queue, task);
    } else {
        scheduler_enqueue(queue, task, next);
    }
}

static bool enlist(Crew *crew, Error *error);

static void *serve(void *argument) {
    Thread *thread = argument;
    Queue *queue = thread->queue;
    Crew *crew = thread->crew;
    size_t *idle = thread->spare ? &crew->idle_spares : &crew->idle;
    stop_heeded = stop_of(thread);
    pthread_mutex_lock(&queue->lock);
    while (!queue->stopping) {
        --*idle;
        Task *task;
        while ((task = scheduler_take(queue, crew, thread->spare))) {
            if (thread->spare && crew->idle_spares == 0 && crew->started < crew->most) {
                enlist(crew, &(Error){0}); // without it, tasks wait for the threads that there are
            }
            run_task(queue, thread, task);
        }
        ++*idle;
        if (!queue->stopping) {
            bell_wait(thread->spare ? &crew->spare_work : &crew->work, &queue->lock,
                      crew->spins && !thread->spare ? SPIN_SECONDS : 0);
        }
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static bool start_thread(pthread_t *handle, void *(*run)(void *), void *argument, const char *name,
                         Error *error) {
    const int failure = pthread_create(handle, NULL, run, argument);
    if (failure) {
        return FAIL(error, ERROR_INTERNAL, "cannot start a thread: %s", strerror(failure));
    }
    pthread_setname_np(*handle, name);
    return true;
}

// It counts as idle until it first looks for work.
static bool enlist(Crew *crew, Error *error) {
    Thread *thread = &crew->threads[crew->started];
    if (!start_thread(&thread->handle, serve, thread, crew->name, error)) {
        return false;
    }
    crew->started++;
    ++*(thread->spare ? &crew->idle_spares : &crew->idle);
    return true;
}

static bool start_crew(Queue *queue, Crew *crew, const char *name, int device_index, Error *error) {
    const QueueOptions *options = &queue->options;
    Device *device = device_index == ANY_DEVICE ? NULL : options->devices->devices[device_index];
    const bool on_gpu = device && device_info(device)->kind == DEVICE_CUDA;
    crew->name = name;
    crew->device = device_index;
    crew->spins = options->spins && (device || crew == &queue->crews[LIGHT_CREW]);
    crew->regular = device ? options->workers : options->host_threads;
    crew->most = crew->regular + min_u32(options->spare_threads, on_gpu ? MOST_GPU_SPARES : UINT32_MAX);
    crew->threads = &queue->threads[queue->thread_count];
    queue->thread_count += crew->most;
    bool ok = true;
    for (size_t index = 0; ok && index < crew->most; index++) {
        Thread *thread = &crew->threads[index];
        *thread = (Thread){.queue = queue, .crew = crew, .spare = index >= crew->regular};
        // Opening a stream may wait for running kernels, so a spare's is not left until it is needed.
        thread->stream = device ? (thread->spare ? stream_open_urgent : stream_open)(device, error) : NULL;
        ok = (!device || thread->stream) && (index > crew->regular || enlist(crew, error));
    }
    return ok;
}

bool threads_start(Queue *queue, Error *error) {
    static const char *const NAMES[] = {
        [LIGHT_CREW] = "light", [BULK_CREW] = "bulk", [CONTROL_CREW] = "control"};
    bool ok = true;
    for (int crew = 0; ok && crew < (int)queue->crew_count; crew++) {
        const bool on_host = crew < HOST_CREWS;
        ok = start_crew(queue, &queue->crews[crew], on_host ? NAMES[crew] : "worker",
                        on_host ? ANY_DEVICE : crew - HOST_CREWS, error);
    }
    queue->watching = ok && start_thread(&queue->watcher, watcher_run, queue, "watcher", error);
    return queue->watching;
}

void threads_join(Queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_cond_broadcast(&queue->stopped);
    for (Crew *crew = queue->crews; crew < queue->crews + queue->crew_count; crew++) {
        bell_ring_all(&crew->work);
        bell_ring_all(&crew->spare_work);
    }
    pthread_mutex_unlock(&queue->lock);
    if (queue->watching) {
        pthread_join(queue->watcher, NULL);
    }
    for (const Crew *crew = queue->crews; crew < queue->crews + queue->crew_count; crew++) {
        for (size_t index = 0; index < crew->most; index++) {
            if (index < crew->started) {
                pthread_join(crew->threads[index].handle, NULL);
            }
            stream_close(crew->threads[index].stream);
        }
    }
}
