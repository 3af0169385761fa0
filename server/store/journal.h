// The durable list of asynchronous jobs. The journal removes a job's files when it stops naming them.
#pragma once

#include "server/digest.h"
#include "server/store/catalog.h"

typedef enum JobState { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED } JobState;

// By JobState, and then NULL.
extern const char *const JOB_STATE_NAMES[];

typedef struct JobEntry {
    Digest id;          // empty in an entry that is not there
    Digest fingerprint; // of its input, if it has an idempotency key
    const char *kind;
    JobState state;
    int priority;
    bool suspect;                                // it was running, among others, when a device was lost
    double created, deadline, started, finished; // by clock_calendar; 0 for none
    FileName request; // until it ends; it also tells apart two jobs that had one id
    FileName result;
    const char *reply; // with `result`: the reply's status and headers, as JSON
    Error error;
    const char *cursor; // for journal_list
} JobEntry;

static inline bool job_has_ended(const JobEntry *entry) {
    return entry->state >= JOB_DONE;
}

typedef struct JobEntries {
    JobEntry *entries;
    size_t count;
} JobEntries;

typedef struct Journal Journal;

// Jobs that were running when it was last open are queued again.
Journal *journal_open(Database *database, Files *files, Error *error);
void journal_close(Journal *journal);

// Queues the job. If its id is taken, `entry` becomes that job. On failure the request's file is the
// caller's.
bool journal_add(Journal *journal, JobEntry *entry, const Keys *uses, Pool *pool, Error *error);

// One that is not there is no error.
bool journal_get(Journal *journal, const char *id, Pool *pool, JobEntry *entry, Error *error);

// Newest first, after the entry with that cursor unless it is NULL. `state` is a JobState, or -1 for any.
bool journal_list(Journal *journal, int state, const char *after, size_t most, Pool *pool, JobEntries *list,
                  Error *error);

// Starts the next queued job of at least that priority, if there is one. One thread at a time.
bool journal_take(Journal *journal, int lowest_priority, Pool *pool, JobEntry *entry, Error *error);

// Gives a job that has not ended the entry's state (queued again, or ended) with what goes with it. One that
// has ended meanwhile stays as it is. On failure the result's file is the caller's.
bool journal_update(Journal *journal, const JobEntry *entry, Error *error);

// Forgets a job that has ended.
bool journal_remove(Journal *journal, const JobEntry *entry, Error *error);

// Some of the jobs that are queued past their deadline, and of those that ended before `ended_before`.
bool journal_list_overdue(Journal *journal, double now, double ended_before, Pool *pool, JobEntries *list,
                          Error *error);

// Of the jobs that have not ended. It never waits.
size_t journal_count_pending(const Journal *journal);
