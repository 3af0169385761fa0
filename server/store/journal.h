// Reading the index (index.h): the asynchronous jobs.
#pragma once

#include "server/base/digest.h"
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
    int64_t claim;      // set by take_job, for the back end
    const char *cursor; // for journal_list
} JobEntry;

static inline bool job_has_ended(const JobEntry *entry) {
    return entry->state >= JOB_DONE;
}

typedef struct JobEntries {
    JobEntry *entries;
    size_t count;
} JobEntries;

// One that is not there is no error.
bool journal_get(Index *index, const char *id, Pool *pool, JobEntry *entry, Error *error);

// Newest first, after the entry with that cursor unless it is NULL. `state` is a JobState, or -1 for any.
bool journal_list(Index *index, int state, const char *after, size_t most, Pool *pool, JobEntries *list,
                  Error *error);

// Some of the jobs that are queued past their deadline, and of those that ended before `ended_before`.
bool journal_list_overdue(Index *index, double now, double ended_before, Pool *pool, JobEntries *list,
                          Error *error);

// The queued job whose turn it is, among those of at least that priority; if there is one.
bool journal_next(Index *index, int lowest_priority, Pool *pool, JobEntry *entry, Error *error);

// A job of just that priority that has not ended, if there is one.
bool journal_any_pending(Index *index, int priority, Pool *pool, JobEntry *entry, Error *error);
