#include "server/backlog/backlog.h"

#include <stdlib.h>

#include "server/backlog/stored_request.h"
#include "server/backlog/waiters.h"
#include "server/base/condition.h"
#include "server/base/log.h"
#include "server/router/dispatch.h"

// Before another try, when memory or the disk is full.
static const double PAUSE = 0.5;
// For a regular slot, here or on another node, to take a job before a spare one runs it.
static const double HEAD_START = 0.02;

typedef enum Blame { BLAME_NONE, BLAME_SHARED, BLAME_ALONE } Blame;

typedef struct Slot {
    Request request;
    Backlog *backlog;
    pthread_t thread;
    int lowest_priority;
    bool spare;
    JobEntry entry; // changed under the lock; its texts are not kept
    atomic_bool cancelled;
    _Atomic Blame blame;
} Slot;

struct Backlog {
    Service *service;
    Index *index;
    pthread_mutex_t lock;
    pthread_cond_t changed, hastened;
    bool closed;
    size_t slot_count, regular_count, started_count; // spare slots come last, and start when first needed
    Slot slots[];
};

Backlog *backlog_create(Service *service, Error *error) {
    // The last regular slot is kept for urgent jobs, so that long ones cannot hold them up.
    const size_t regular = service->devices.count * service->settings->workers + 1;
    const size_t count = regular + service->settings->spare_threads;
    Backlog *backlog = calloc(1, sizeof *backlog + count * sizeof(Slot));
    if (!backlog) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    backlog->service = service;
    backlog->index = service->store.index;
    backlog->slot_count = count;
    backlog->regular_count = regular;
    pthread_mutex_init(&backlog->lock, NULL);
    condition_init(&backlog->changed);
    condition_init(&backlog->hastened);
    for (size_t slot = 0; slot < count; slot++) {
        backlog->slots[slot].backlog = backlog;
        backlog->slots[slot].spare = slot >= regular;
    }
    backlog->slots[regular - 1].lowest_priority = DEFAULT_PRIORITY + 1;
    return backlog;
}

void backlog_destroy(Backlog *backlog) {
    free(backlog);
}

static bool record(Backlog *backlog, const JobEntry *entry, Error *error) {
    return backlog->index->keeper->update_job(backlog->index, entry, error);
}

// Stops the job if it runs here under an older claim, or in a spare slot after it has ended.
// Takes hold the lock, so none is half made. `request` tells apart jobs that had one id, or is NULL.
static void stop_runs(Backlog *backlog, const char *id, const FileName *request, int64_t claim, bool ended) {
    bool found = false;
    pthread_mutex_lock(&backlog->lock);
    for (Slot *slot = backlog->slots; slot < backlog->slots + backlog->started_count; slot++) {
        const JobEntry *entry = &slot->entry;
        if (strcmp(entry->id.text, id) == 0 &&
            (!request || strcmp(entry->request.text, request->text) == 0) &&
            (slot->spare ? ended : entry->claim < claim)) {
            slot->cancelled = true;
            found |= !pthread_equal(slot->thread, pthread_self());
        }
    }
    pthread_mutex_unlock(&backlog->lock);
    if (found) {
        queue_look_for_abandoned(backlog->service->queue);
    }
}

// An end that was recorded under a claim may have come too late, and then a newer claim goes on.
static void tell_of_end(Backlog *backlog, const JobEntry *entry) {
    stop_runs(backlog, entry->id.text, &entry->request, entry->claim ? entry->claim : INT64_MAX, true);
    wake_waiters(backlog->service, entry->id.text);
}

// ---- A slot's thread.

// Whether the backlog is still open.
static bool pause_for(Backlog *backlog, double seconds) {
    pthread_mutex_lock(&backlog->lock);
    for (const double until = clock_now() + seconds; !backlog->closed && clock_now() < until;) {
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
        const bool ok = backlog->index->keeper->take_job(backlog->index, slot->lowest_priority, &pool,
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
    return CONTAINER_OF(task, Slot, request.task)->cancelled;
}

static void replay(Slot *slot) {
    Request *request = &slot->request;
    const JobEntry *entry = &slot->entry;
    Task *task = &request->task;
    Bytes file;
    Error error;
    if (!files_read(slot->backlog->index->files, &entry->request, &request->pool, &file, &error) ||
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
    const Index *index = slot->backlog->index;
    JobEntry outcome = slot->entry;
    outcome.state = JOB_DONE;
    outcome.error = request->task.error;
    if (!outcome.error.code) {
        outcome.reply = stored_reply_write(&request->reply, &request->problem_pool, &outcome.error);
    }
    if (outcome.error.code ||
        !files_write(index->files, &request->reply.body, &outcome.result, &outcome.error)) {
        outcome.state = will_pass(&outcome.error) ? JOB_QUEUED : JOB_FAILED;
        outcome.reply = NULL;
    }
    return outcome;
}

// False if the backlog closes first.
static bool record_in_time(Backlog *backlog, const JobEntry *outcome) {
    for (Error error; !record(backlog, outcome, &error);) {
        if (!pause_for(backlog, PAUSE)) {
            return false;
        }
        log_line(LOG_LEVEL_WARNING, "cannot record the end of job %s yet: %s", outcome->id.text,
                 error.detail);
    }
    return true;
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
        if (outcome.state == JOB_QUEUED) {
            request_clear(&slot->request);
            pause_for(backlog, PAUSE);
        }
        const bool finished = job_has_ended(&outcome) && outcome.error.code != ERROR_CANCELLED;
        // A spare slot has not taken its job, so it has nothing to give back.
        if ((finished || !slot->spare) && record_in_time(backlog, &outcome) && finished) {
            tell_of_end(backlog, &outcome);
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

// Whether the backlog is still open.
static bool await_hastened(Slot *slot) {
    Backlog *backlog = slot->backlog;
    pthread_mutex_lock(&backlog->lock);
    while (!backlog->closed && !slot->entry.id.text[0]) {
        pthread_cond_wait(&backlog->hastened, &backlog->lock);
    }
    pthread_mutex_unlock(&backlog->lock);
    return pause_for(backlog, HEAD_START);
}

static bool is_still_queued(const Slot *slot) {
    Pool pool = {0};
    JobEntry now;
    const bool queued = journal_get(slot->backlog->index, slot->entry.id.text, &pool, &now, &(Error){0}) &&
                        now.state == JOB_QUEUED && strcmp(now.request.text, slot->entry.request.text) == 0;
    pool_clear(&pool);
    return queued;
}

static void *serve_as_spare(void *untyped) {
    Slot *slot = untyped;
    while (await_hastened(slot) && (!is_still_queued(slot) || run_job(slot))) {
        pthread_mutex_lock(&slot->backlog->lock);
        slot->entry = (JobEntry){0};
        pthread_mutex_unlock(&slot->backlog->lock);
    }
    return NULL;
}

// ---- The outside.

// With the lock held.
static bool start_slot(Backlog *backlog, Error *error) {
    Slot *slot = &backlog->slots[backlog->started_count];
    const int failure = pthread_create(&slot->thread, NULL, slot->spare ? serve_as_spare : serve, slot);
    if (failure) {
        return FAIL(error, ERROR_INTERNAL, "cannot start a thread: %s", strerror(failure));
    }
    pthread_setname_np(slot->thread, "backlog");
    backlog->started_count++;
    return true;
}

bool backlog_start(Backlog *backlog, Error *error) {
    bool ok = true;
    pthread_mutex_lock(&backlog->lock);
    while (ok && backlog->started_count < backlog->regular_count) {
        ok = start_slot(backlog, error);
    }
    pthread_mutex_unlock(&backlog->lock);
    return ok;
}

static void announce(Backlog *backlog, bool closing) {
    pthread_mutex_lock(&backlog->lock);
    backlog->closed |= closing;
    pthread_cond_broadcast(&backlog->changed);
    if (closing) {
        pthread_cond_broadcast(&backlog->hastened);
    }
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
        if (!record(backlog, &entry, &error)) {
            log_line(LOG_LEVEL_ERROR, "cannot record the fault of job %s: %s", entry.id.text, error.detail);
        }
    }
}

bool backlog_add(Backlog *backlog, JobEntry *entry, const Output *request, const Keys *uses, Pool *pool,
                 Error *error) {
    Index *index = backlog->index;
    const size_t pending = index->pending;
    if (pending >= backlog->service->settings->max_async_jobs) {
        return FAIL(error, ERROR_BUSY,
                    "%zu asynchronous jobs wait or run, which is the limit (max-async-jobs)", pending);
    }
    if (!files_write(index->files, request, &entry->request, error)) {
        return false;
    }
    if (!index->keeper->add_job(index, entry, uses, pool, error)) {
        files_remove(index->files, &entry->request);
        return false;
    }
    announce(backlog, false);
    return true;
}

void backlog_hasten(Backlog *backlog, const JobEntry *entry) {
    // With so few jobs, some regular slot is free for it.
    if (entry->state != JOB_QUEUED || backlog->index->pending < backlog->regular_count - 1) {
        return;
    }
    pthread_mutex_lock(&backlog->lock);
    size_t vacant = backlog->regular_count;
    while (vacant < backlog->slot_count && backlog->slots[vacant].entry.id.text[0]) {
        vacant++;
    }
    if (!backlog->closed && vacant < backlog->slot_count &&
        (vacant < backlog->started_count || start_slot(backlog, &(Error){0}))) {
        backlog->slots[vacant].entry = *entry;
        backlog->slots[vacant].cancelled = false;
        pthread_cond_broadcast(&backlog->hastened);
    }
    pthread_mutex_unlock(&backlog->lock);
}

void backlog_notice_change(Backlog *backlog, const char *id, int64_t revision, bool ended) {
    stop_runs(backlog, id, NULL, revision, ended);
    if (ended) {
        wake_waiters(backlog->service, id);
    }
}

void backlog_notice_work(Backlog *backlog) {
    announce(backlog, false);
}

json_t *backlog_describe(Backlog *backlog) {
    json_t *running = json_object();
    for (const Slot *slot = backlog->slots; slot < backlog->slots + backlog->slot_count; slot++) {
        pthread_mutex_lock(&backlog->lock);
        const Digest id = slot->entry.id;
        pthread_mutex_unlock(&backlog->lock);
        if (id.text[0]) {
            json_object_set_new(running, id.text,
                                json_real(max_f64(queue_progress(backlog->service->queue, id.text), 0)));
        }
    }
    return running;
}

static bool end_early(Backlog *backlog, JobEntry entry, JobState state, const Error *why, Error *error) {
    entry.state = state;
    entry.error = *why;
    if (!record(backlog, &entry, error)) {
        return false;
    }
    tell_of_end(backlog, &entry);
    return true;
}

bool backlog_cancel(Backlog *backlog, const JobEntry *entry, Error *error) {
    return end_early(backlog, *entry, JOB_CANCELLED, &(Error){ERROR_CANCELLED, "the job was cancelled"},
                     error);
}

double backlog_progress(Backlog *backlog, const JobEntry *entry) {
    if (entry->state != JOB_RUNNING) {
        return entry->state == JOB_DONE;
    }
    const Service *service = backlog->service;
    const double here = queue_progress(service->queue, entry->id.text);
    return here >= 0 ? here : service->fleet ? fleet_progress(service->fleet, entry->id.text) : 0;
}

bool backlog_expire(Backlog *backlog, Error *error) {
    Index *index = backlog->index;
    const double now = clock_calendar();
    Pool pool = {0};
    JobEntries due;
    bool ok = journal_list_overdue(index, now, now - (double)backlog->service->settings->result_ttl, &pool,
                                   &due, error);
    for (size_t at = 0; ok && at < due.count; at++) {
        const JobEntry *entry = &due.entries[at];
        ok = job_has_ended(entry)
                 ? index->keeper->remove_job(index, entry, error)
                 : end_early(backlog, *entry, JOB_FAILED,
                             &(Error){ERROR_DEADLINE, "the job did not start within its timeout"}, error);
    }
    pool_clear(&pool);
    return ok;
}
