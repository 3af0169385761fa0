#include "server/backlog/backlog.h"

#include <stdlib.h>

#include "server/backlog/answers.h"
#include "server/backlog/stored_request.h"
#include "server/condition.h"
#include "server/log.h"

// Before another try, when memory or the disk is full.
static const double PAUSE = 0.5;

typedef enum Blame { BLAME_NONE, BLAME_SHARED, BLAME_ALONE } Blame;

typedef struct Slot {
    Request request; // first, so that the queue's callbacks find the slot
    Backlog *backlog;
    pthread_t thread;
    int lowest_priority;
    JobEntry entry; // changed under the lock; its texts are not kept
    atomic_bool cancelled;
    _Atomic Blame blame;
} Slot;

struct Backlog {
    Service *service;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool closed;
    size_t slot_count, started_count;
    Slot slots[];
};

Backlog *backlog_create(Service *service, Error *error) {
    // The last slot is kept for urgent jobs, so that long ones cannot hold them up.
    const size_t count = service->devices.count * service->settings->workers + 1;
    Backlog *backlog = calloc(1, sizeof *backlog + count * sizeof(Slot));
    if (!backlog) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    backlog->service = service;
    backlog->slot_count = count;
    pthread_mutex_init(&backlog->lock, NULL);
    condition_init(&backlog->changed);
    for (size_t slot = 0; slot < count; slot++) {
        backlog->slots[slot].backlog = backlog;
    }
    backlog->slots[count - 1].lowest_priority = DEFAULT_PRIORITY + 1;
    return backlog;
}

void backlog_destroy(Backlog *backlog) {
    free(backlog);
}

// ---- A slot's thread.

// Whether the backlog is still open.
static bool pause_awhile(Backlog *backlog) {
    pthread_mutex_lock(&backlog->lock);
    for (const double until = clock_now() + PAUSE; !backlog->closed && clock_now() < until;) {
        condition_wait_until(&backlog->changed, &backlog->lock, until);
    }
    const bool open = !backlog->closed;
    pthread_mutex_unlock(&backlog->lock);
    return open;
}

static bool take(Slot *slot) {
    Backlog *backlog = slot->backlog;
    pthread_mutex_lock(&backlog->lock);
    slot->entry = (JobEntry){0};
    slot->cancelled = false;
    while (!backlog->closed && !slot->entry.id.text[0]) {
        Pool pool = {0};
        const bool ok = journal_take(backlog->service->store.journal, slot->lowest_priority, &pool,
                                     &slot->entry, &(Error){0});
        pool_clear(&pool);
        if (!slot->entry.id.text[0]) {
            condition_wait_until(&backlog->changed, &backlog->lock, clock_now() + (ok ? 3600 : PAUSE));
        }
    }
    pthread_mutex_unlock(&backlog->lock);
    return slot->entry.id.text[0];
}

static bool is_cancelled(Task *task) {
    return ((Slot *)task)->cancelled;
}

static void replay(Slot *slot) {
    Request *request = &slot->request;
    const JobEntry *entry = &slot->entry;
    Task *task = &request->task;
    Bytes file;
    Error error;
    if (!files_read(request->service->store.files, &entry->request, &request->pool, &file, &error) ||
        !stored_request_read(file, request, &error)) {
        task->error = error;
        task->error.code = error.code == ERROR_NOT_FOUND ? ERROR_INTERNAL : error.code;
        return;
    }
    request->replayed = true;
    snprintf(task->tag, sizeof task->tag, "%.*s", RANDOM_NAME_LENGTH, entry->id.text);
    task->uncounted = true;
    task->abandoned = is_cancelled;
    task->terms.priority = entry->priority;
    task->terms.deadline =
        entry->deadline > 0 ? max_f64(clock_now() + entry->deadline - clock_calendar(), 1e-9) : 0;
    task->terms.suspect = entry->suspect;
    request_await(request);
}

// What may pass by itself does not fail a job that was accepted.
static bool will_pass(const Error *error) {
    return error->code == ERROR_BUSY || error->code == ERROR_NOT_READY || error->code == ERROR_STORAGE_FULL;
}

static JobEntry outcome_of(Slot *slot) {
    Request *request = &slot->request;
    Store *store = &request->service->store;
    JobEntry outcome = slot->entry;
    outcome.state = JOB_DONE;
    outcome.error = request->task.error;
    if (!outcome.error.code) {
        outcome.reply = stored_reply_write(&request->reply, &request->problem_pool, &outcome.error);
    }
    if (outcome.error.code ||
        !files_write(store->files, &request->reply.body, &outcome.result, &outcome.error)) {
        outcome.state = will_pass(&outcome.error) ? JOB_QUEUED : JOB_FAILED;
        outcome.reply = NULL;
    }
    return outcome;
}

// Whether the slot can go on to another job.
static bool run_job(Slot *slot) {
    Backlog *backlog = slot->backlog;
    Service *service = backlog->service;
    request_init(&slot->request, service);
    replay(slot);
    const bool blamed = slot->blame != BLAME_NONE;
    if (!blamed) {
        const JobEntry outcome = outcome_of(slot);
        Error error;
        if (outcome.state == JOB_QUEUED) {
            request_clear(&slot->request);
            pause_awhile(backlog);
        }
        while (!journal_update(service->store.journal, &outcome, &error) && pause_awhile(backlog)) {
            log_line(LOG_LEVEL_WARNING, "cannot record the end of job %s yet: %s", outcome.id.text,
                     error.detail);
        }
        if (job_has_ended(&outcome)) {
            wake_waiters(service, outcome.id.text);
        }
    }
    request_clear(&slot->request);
    return !blamed;
}

static void *serve(void *slot) {
    while (take(slot) && run_job(slot)) {
    }
    return NULL;
}

// ---- The outside.

bool backlog_start(Backlog *backlog, Error *error) {
    for (; backlog->started_count < backlog->slot_count; backlog->started_count++) {
        Slot *slot = &backlog->slots[backlog->started_count];
        const int failure = pthread_create(&slot->thread, NULL, serve, slot);
        if (failure) {
            return FAIL(error, ERROR_INTERNAL, "cannot start a thread: %s", strerror(failure));
        }
        pthread_setname_np(slot->thread, "backlog");
    }
    return true;
}

static void announce(Backlog *backlog, bool closing) {
    pthread_mutex_lock(&backlog->lock);
    backlog->closed |= closing;
    pthread_cond_broadcast(&backlog->changed);
    pthread_mutex_unlock(&backlog->lock);
}

void backlog_close(Backlog *backlog) {
    announce(backlog, true);
}

void backlog_blame(Backlog *backlog, const char *tag, bool alone) {
    // The tag lies in its task, and a replayed task lies in its slot.
    for (Slot *slot = backlog->slots; slot < backlog->slots + backlog->slot_count; slot++) {
        if (tag == slot->request.task.tag) {
            slot->blame = alone ? BLAME_ALONE : BLAME_SHARED;
        }
    }
}

void backlog_settle(Backlog *backlog, bool emptied) {
    for (Slot *slot = backlog->slots; slot < backlog->slots + backlog->started_count; slot++) {
        if (emptied) {
            pthread_join(slot->thread, NULL);
        }
        if (slot->blame == BLAME_NONE) {
            continue;
        }
        JobEntry entry = slot->entry;
        entry.suspect = true;
        entry.state = slot->blame == BLAME_ALONE ? JOB_FAILED : JOB_QUEUED;
        error_set(&entry.error, ERROR_DEVICE_FAULT, "the device faulted or hung while it ran this job alone");
        Error error;
        if (!journal_update(backlog->service->store.journal, &entry, &error)) {
            log_line(LOG_LEVEL_ERROR, "cannot record the fault of job %s: %s", entry.id.text, error.detail);
        }
    }
}

bool backlog_add(Backlog *backlog, JobEntry *entry, const Output *request, const Keys *uses, Pool *pool,
                 Error *error) {
    const Store *store = &backlog->service->store;
    const size_t pending = journal_count_pending(store->journal);
    if (pending >= backlog->service->settings->max_async_jobs) {
        return FAIL(error, ERROR_BUSY,
                    "%zu asynchronous jobs wait or run, which is the limit (max-async-jobs)", pending);
    }
    if (!files_write(store->files, request, &entry->request, error)) {
        return false;
    }
    if (!journal_add(store->journal, entry, uses, pool, error)) {
        files_remove(store->files, &entry->request);
        return false;
    }
    announce(backlog, false);
    return true;
}

static bool end_early(Backlog *backlog, JobEntry entry, JobState state, const Error *why, Error *error) {
    entry.state = state;
    entry.error = *why;
    if (!journal_update(backlog->service->store.journal, &entry, error)) {
        return false;
    }
    // The flag catches a job that has been taken but is not in the queue yet.
    pthread_mutex_lock(&backlog->lock);
    for (Slot *slot = backlog->slots; slot < backlog->slots + backlog->slot_count; slot++) {
        if (strcmp(slot->entry.request.text, entry.request.text) == 0) {
            slot->cancelled = true;
        }
    }
    pthread_mutex_unlock(&backlog->lock);
    queue_stop(backlog->service->queue, entry.id.text, why);
    wake_waiters(backlog->service, entry.id.text);
    return true;
}

bool backlog_cancel(Backlog *backlog, const JobEntry *entry, Error *error) {
    return end_early(backlog, *entry, JOB_CANCELLED, &(Error){ERROR_CANCELLED, "the job was cancelled"},
                     error);
}

double backlog_progress(Backlog *backlog, const JobEntry *entry) {
    return entry->state == JOB_RUNNING ? max_f64(queue_progress(backlog->service->queue, entry->id.text), 0)
                                       : entry->state == JOB_DONE;
}

bool backlog_expire(Backlog *backlog, Error *error) {
    Journal *journal = backlog->service->store.journal;
    const double now = clock_calendar();
    Pool pool = {0};
    JobEntries due;
    bool ok = journal_list_overdue(journal, now, now - (double)backlog->service->settings->result_ttl, &pool,
                                   &due, error);
    for (size_t index = 0; ok && index < due.count; index++) {
        const JobEntry *entry = &due.entries[index];
        ok = job_has_ended(entry)
                 ? journal_remove(journal, entry, error)
                 : end_early(backlog, *entry, JOB_FAILED,
                             &(Error){ERROR_DEADLINE, "the job did not start within its timeout"}, error);
    }
    pool_clear(&pool);
    return ok;
}
