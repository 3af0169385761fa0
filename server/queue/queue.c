#include <stdlib.h>
#include <string.h>

#include "server/base/condition.h"
#include "server/queue/state.h"

Queue *queue_start(const QueueOptions *options, Error *error) {
    const size_t threads = HOST_CREWS * ((size_t)options->host_threads + options->spare_threads) +
                           options->devices->count * (options->workers + options->spare_threads);
    Queue *queue = calloc(1, sizeof *queue + threads * sizeof(Thread));
    if (!queue) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    queue->options = *options;
    queue->open = true;
    queue->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; // it is never held for long
    condition_init(&queue->emptied);
    condition_init(&queue->stopped);
    scheduler_init(queue);
    pthread_mutex_lock(&queue->lock);
    const bool started = threads_start(queue, error);
    pthread_mutex_unlock(&queue->lock);
    if (!started) {
        queue_destroy(queue);
        return NULL;
    }
    return queue;
}

void queue_destroy(Queue *queue) {
    if (queue) {
        threads_join(queue);
        free(queue);
    }
}

static bool can_take(const Queue *queue, bool uncounted, Error *error) {
    if (!queue->open) {
        return FAIL(error, ERROR_NOT_READY, "the daemon is %s",
                    queue->lost ? "restarting after a fault of its device" : "stopping");
    }
    return uncounted || queue->counted < queue->options.capacity ||
           FAIL(error, ERROR_BUSY, "the queue is full, with %zu requests (max-queue)", queue->counted);
}

static bool would_take(Queue *queue, bool uncounted, Error *error) {
    pthread_mutex_lock(&queue->lock);
    const bool room = can_take(queue, uncounted, error);
    pthread_mutex_unlock(&queue->lock);
    return room;
}

bool queue_has_room(Queue *queue, Error *error) {
    return would_take(queue, false, error);
}

bool queue_is_open(Queue *queue, Error *error) {
    return would_take(queue, true, error);
}

bool queue_submit(Queue *queue, Task *task, Executor executor, Error *error) {
    pthread_mutex_lock(&queue->lock);
    const bool taken = can_take(queue, task->uncounted, error);
    if (taken) {
        scheduler_admit(queue, task, executor);
    }
    pthread_mutex_unlock(&queue->lock);
    return taken;
}

void queue_look_for_abandoned(Queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->next_hang_ups = 0;
    pthread_mutex_unlock(&queue->lock);
}

void queue_stop(Queue *queue, const Error *why) {
    pthread_mutex_lock(&queue->lock);
    Task *task;
    TAILQ_FOREACH (task, &queue->all, queue.among_all) {
        scheduler_stop(queue, task, why);
    }
    pthread_mutex_unlock(&queue->lock);
}

void queue_wake(Queue *queue, const char *tag) {
    pthread_mutex_lock(&queue->lock);
    Task *task;
    TAILQ_FOREACH (task, &queue->all, queue.among_all) {
        if (strcmp(task->tag, tag) == 0) {
            scheduler_wake(queue, task);
        }
    }
    pthread_mutex_unlock(&queue->lock);
}

void queue_close(Queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->open = false;
    Error why;
    can_take(queue, true, &why);
    while (!TAILQ_EMPTY(&queue->parked)) {
        scheduler_stop(queue, TAILQ_FIRST(&queue->parked), &why);
    }
    pthread_mutex_unlock(&queue->lock);
}

bool queue_wait_empty(Queue *queue, double seconds) {
    const double until = clock_now() + seconds;
    pthread_mutex_lock(&queue->lock);
    while (queue->ended < queue->submitted && clock_now() < until) {
        condition_wait_until(&queue->emptied, &queue->lock, until);
    }
    const bool empty = queue->ended == queue->submitted;
    pthread_mutex_unlock(&queue->lock);
    return empty;
}

double queue_progress(Queue *queue, const char *tag) {
    pthread_mutex_lock(&queue->lock);
    const Task *task = TAILQ_FIRST(&queue->all);
    while (task && strcmp(task->tag, tag) != 0) {
        task = TAILQ_NEXT(task, queue.among_all);
    }
    const double progress = task ? task->queue.terms.progress : -1;
    pthread_mutex_unlock(&queue->lock);
    return progress;
}

QueueCounts queue_counts(Queue *queue) {
    pthread_mutex_lock(&queue->lock);
    QueueCounts counts = {
        .open = queue->open,
        .capacity = queue->options.capacity,
        .running = queue->running,
        .submitted = queue->submitted,
        .ended = queue->ended,
    };
    const Task *task;
    TAILQ_FOREACH (task, &queue->all, queue.among_all) {
        counts.waiting += !task->queue.running && task->queue.list != &queue->parked;
    }
    const double now = clock_now();
    for (const Thread *thread = queue->threads; thread < queue->threads + queue->thread_count; thread++) {
        if (thread->task) {
            counts.longest_burst = max_f64(counts.longest_burst, now - thread->busy_since);
        }
        if (thread->task && thread->stream) {
            counts.running_on[thread->crew->device]++;
        }
    }
    pthread_mutex_unlock(&queue->lock);
    return counts;
}
