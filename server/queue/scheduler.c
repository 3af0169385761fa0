#include <math.h>
#include <string.h>

#include "server/queue/state.h"

// Claims below this share of a device's memory are not counted, so small jobs pass a large one that waits.
enum { SMALL_CLAIM_SHARE = 256 };

// What a thread may take: a task with no more patience than `stall`, and at least this priority.
typedef struct Opening {
    double stall;
    int priority;
} Opening;
static const Opening ANY_TASK = {INFINITY, 0};

static void line_init(Line *line) {
    for (int priority = 0; priority < PRIORITY_COUNT; priority++) {
        TAILQ_INIT(&line->by_priority[priority]);
    }
}

void scheduler_init(Queue *queue) {
    TAILQ_INIT(&queue->all);
    TAILQ_INIT(&queue->parked);
    line_init(&queue->fresh);
    queue->crew_count = HOST_CREWS + queue->options.devices->count;
    for (Crew *crew = queue->crews; crew < queue->crews + queue->crew_count; crew++) {
        line_init(&crew->line);
        pthread_cond_init(&crew->work.sleepers, NULL);
        pthread_cond_init(&crew->spare_work.sleepers, NULL);
    }
    for (size_t device = 0; device < queue->options.devices->count; device++) {
        queue->devices[device].crew = &queue->crews[HOST_CREWS + device];
        queue->devices[device].limit = device_memory_limit(queue->options.devices->devices[device]);
    }
}

static void join(TaskList *list, Task *task) {
    TAILQ_INSERT_TAIL(list, task, queue.in_list);
    task->queue.list = list;
}

static Task *leave(Task *task) {
    if (task && task->queue.list) {
        TAILQ_REMOVE(task->queue.list, task, queue.in_list);
        task->queue.list = NULL;
    }
    return task;
}

static bool suits(const Task *task, Opening opening) {
    return task->queue.patience <= opening.stall && task->queue.terms.priority >= opening.priority;
}

static Task *first_in(const Line *line, Opening opening) {
    for (int priority = PRIORITY_COUNT - 1; priority >= 0; priority--) {
        Task *task;
        TAILQ_FOREACH (task, &line->by_priority[priority], queue.in_list) {
            if (suits(task, opening)) {
                return task;
            }
        }
    }
    return NULL;
}

static bool has_work(const Queue *queue, const Crew *crew) {
    return first_in(&crew->line, ANY_TASK) ||
           (crew->device != ANY_DEVICE && first_in(&queue->fresh, ANY_TASK));
}

// The stall is how long the newest of the crew's bursts has lasted, or 0 if a regular thread is free. On a
// device, a spare serves only those whose turn would have come if the bursts had been short.
static Opening opening_for_spare(const Crew *crew) {
    double newest = 0;
    int lowest = PRIORITY_COUNT;
    for (const Thread *thread = crew->threads; thread < crew->threads + crew->started; thread++) {
        if (thread->task) {
            newest = max_f64(newest, thread->busy_since);
            lowest = min_i32(lowest, thread->task->queue.terms.priority);
        } else if (!thread->spare) {
            return (Opening){0};
        }
    }
    return (Opening){clock_now() - newest, crew->device == ANY_DEVICE ? 0 : lowest};
}

void scheduler_call_spare(const Queue *queue, Crew *crew) {
    if (crew->idle == 0 && has_work(queue, crew) && opening_for_spare(crew).stall >= LEAST_PATIENCE) {
        bell_ring(&crew->spare_work);
    }
}

static void wake(Queue *queue, Crew *crew) {
    bell_ring(&crew->work);
    scheduler_call_spare(queue, crew);
}

static void give(Queue *queue, Crew *crew, Task *task, int priority) {
    join(&crew->line.by_priority[priority], task);
    wake(queue, crew);
}

static size_t counted_claim(const DeviceExecutor *executor, const Task *task) {
    return task->queue.terms.claim > executor->limit / SMALL_CLAIM_SHARE ? task->queue.terms.claim : 0;
}

static void wake_devices(Queue *queue) {
    for (size_t device = 0; device < queue->options.devices->count; device++) {
        wake(queue, queue->devices[device].crew);
    }
}

static void leave_device(Queue *queue, Task *task) {
    if (task->queue.device == ANY_DEVICE) {
        return;
    }
    DeviceExecutor *executor = &queue->devices[task->queue.device];
    executor->started_count--;
    executor->claimed -= counted_claim(executor, task);
    executor->exclusive = false;
    queue->on_devices--;
    queue->quarantine = false;
    task->queue.device = ANY_DEVICE;
    if (first_in(&queue->fresh, ANY_TASK)) {
        wake_devices(queue);
    }
}

void scheduler_enqueue(Queue *queue, Task *task, Executor executor) {
    if (executor == EXECUTOR_DEVICE && task->queue.device != ANY_DEVICE && !task->queue.stop.code) {
        DeviceExecutor *own = &queue->devices[task->queue.device];
        own->claimed -= counted_claim(own, task);
        task->queue.terms.claim = task->terms.claim;
        own->claimed += counted_claim(own, task);
        task->queue.terms.progress = task->terms.progress;
        give(queue, own->crew, task, task->queue.terms.priority);
        return;
    }
    if (task->queue.stop.code) {
        // It keeps its claim until a host thread has ended it.
        give(queue, &queue->crews[CONTROL_CREW], task, PRIORITY_COUNT - 1);
        return;
    }
    leave_device(queue, task);
    task->queue.terms = task->terms;
    if (executor == EXECUTOR_PARKED && !queue->open) {
        error_set(&task->queue.stop, ERROR_NOT_READY, "the daemon is stopping");
        scheduler_enqueue(queue, task, executor);
    } else if (executor == EXECUTOR_PARKED && task->queue.woken) {
        task->queue.over = true;
        scheduler_enqueue(queue, task, EXECUTOR_CONTROL);
    } else if (executor == EXECUTOR_PARKED) {
        join(&queue->parked, task);
    } else if (executor == EXECUTOR_DEVICE) {
        join(&queue->fresh.by_priority[task->terms.priority], task);
        wake_devices(queue);
    } else {
        const int crew = executor == EXECUTOR_BULK    ? BULK_CREW
                         : executor == EXECUTOR_LIGHT ? LIGHT_CREW
                                                      : CONTROL_CREW;
        give(queue, &queue->crews[crew], task, task->terms.priority);
    }
}

void scheduler_admit(Queue *queue, Task *task, Executor executor) {
    memset(&task->queue, 0, sizeof task->queue);
    task->queue.terms = task->terms;
    task->queue.device = ANY_DEVICE;
    task->queue.first_executor = executor;
    task->queue.patience = max_f64(task->patience, LEAST_PATIENCE);
    TAILQ_INSERT_TAIL(&queue->all, task, queue.among_all);
    queue->counted += !task->uncounted;
    queue->submitted++;
    if (task->turn && task->turn->holder) {
        join(&task->turn->waiting, task);
        return;
    }
    if (task->turn) {
        task->turn->holder = task;
    }
    scheduler_enqueue(queue, task, executor);
}

// Whether another device with a free worker has less to do.
static bool better_placed_elsewhere(const Queue *queue, const DeviceExecutor *executor, const Task *task) {
    for (size_t device = 0; device < queue->options.devices->count; device++) {
        const DeviceExecutor *other = &queue->devices[device];
        if (other->crew->idle > 0 && other->started_count == 0 && executor->started_count > 0 &&
            task->queue.terms.claim <= other->limit) {
            return true;
        }
    }
    return false;
}

// The first task that can start on this device. Once one has to wait for memory, only small ones pass it;
// once one waits to be alone, none do.
static Task *first_fresh(const Queue *queue, int device, Opening opening) {
    const DeviceExecutor *executor = &queue->devices[device];
    bool only_small = false;
    for (int priority = PRIORITY_COUNT - 1; priority >= 0 && !executor->exclusive && !queue->quarantine;
         priority--) {
        Task *task;
        TAILQ_FOREACH (task, &queue->fresh.by_priority[priority], queue.in_list) {
            const TaskTerms *terms = &task->queue.terms;
            if (terms->suspect && queue->on_devices > 0) {
                return NULL;
            }
            if (terms->device == ANY_DEVICE
                    ? terms->claim > executor->limit || better_placed_elsewhere(queue, executor, task)
                    : terms->device != device) {
                continue;
            }
            if (terms->alone) {
                return executor->started_count == 0 ? task : NULL;
            }
            const size_t claim = counted_claim(executor, task);
            const bool fits =
                claim == 0 ||
                (!only_small && (executor->claimed == 0 || executor->claimed + claim <= executor->limit));
            if (fits && suits(task, opening)) {
                return task;
            }
            only_small |= claim > 0;
        }
    }
    return NULL;
}

static Task *take_for_device(Queue *queue, int device, Opening opening) {
    DeviceExecutor *executor = &queue->devices[device];
    Task *started = first_in(&executor->crew->line, opening), *fresh = first_fresh(queue, device, opening);
    if (started && fresh) {
        const int lead = fresh->queue.terms.priority - started->queue.terms.priority;
        executor->favour_fresh = !executor->favour_fresh;
        fresh = lead > 0 || (lead == 0 && executor->favour_fresh) ? fresh : NULL;
    }
    if (fresh) {
        fresh->queue.device = fresh->terms.device = device;
        executor->started_count++;
        executor->claimed += counted_claim(executor, fresh);
        executor->exclusive = fresh->queue.terms.alone;
        queue->on_devices++;
        queue->quarantine = fresh->queue.terms.suspect;
    }
    Task *task = leave(fresh ? fresh : started);
    if (task && has_work(queue, executor->crew)) {
        wake_devices(queue); // what waits may be free to go now, here or elsewhere
    }
    return task;
}

Task *scheduler_take(Queue *queue, Crew *crew, bool spare) {
    const Opening opening = spare ? opening_for_spare(crew) : ANY_TASK;
    return crew->device == ANY_DEVICE ? leave(first_in(&crew->line, opening))
                                      : take_for_device(queue, crew->device, opening);
}

void scheduler_stop(Queue *queue, Task *task, const Error *why) {
    if (task->queue.stop.code) {
        return;
    }
    task->queue.stop = *why;
    if (task->queue.running) {
        stop_ask(task->queue.running, why);
    } else {
        scheduler_enqueue(queue, leave(task), EXECUTOR_CONTROL);
        wake_devices(queue); // it may have held others back
    }
}

void scheduler_wake(Queue *queue, Task *task) {
    task->queue.woken = true;
    if (task->queue.list == &queue->parked) {
        scheduler_enqueue(queue, leave(task), EXECUTOR_PARKED);
    }
}

void scheduler_retire(Queue *queue, Task *task) {
    leave_device(queue, task);
    TAILQ_REMOVE(&queue->all, task, queue.among_all);
    queue->counted -= !task->uncounted;
    Turn *turn = task->turn;
    if (turn && turn->holder == task) {
        turn->holder = leave(TAILQ_FIRST(&turn->waiting));
        if (turn->holder) {
            scheduler_enqueue(queue, turn->holder, turn->holder->queue.first_executor);
        }
    }
}

void scheduler_lose_device(Queue *queue, int device, const Error *why) {
    if (queue->lost) {
        return;
    }
    queue->lost = true;
    queue->open = false;
    Error bystander;
    error_set(&bystander, ERROR_NOT_READY, "the daemon is restarting after a fault of its device; try again");
    Task *task;
    TAILQ_FOREACH (task, &queue->all, queue.among_all) {
        if (task->queue.device != ANY_DEVICE) {
            queue->options.blame(queue->options.context, task->tag, queue->on_devices == 1);
        }
        scheduler_stop(queue, task, task->queue.device == device ? why : &bystander);
    }
    queue->options.lost(queue->options.context, why);
}
