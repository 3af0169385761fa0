// The index names all that is kept: records, jobs, and which uses which. It is always read as SQL (catalog.h
// and journal.h), and changed through its keeper. A node on its own keeps it in a file (embedded.h). In a
// fleet NATS keeps it, and the SQL is a copy in memory (fleet/fleet.h).
#pragma once

#include <stdatomic.h>

#include "kernels/base/clock.h"
#include "server/store/journal.h"

// What a keeper has done outlasts a crash. It removes a job's files when it stops naming them.
typedef struct Keeper {
    // Makes the SQL show every change that was made before `since`, by clock_now.
    bool (*catch_up)(Index *index, double since, Error *error);

    // Whether a record, a job or the keeper itself needs the file, as of the last catching up.
    bool (*names_file)(Index *index, const char *name, bool *named, Error *error);

    // These two set `stale` and do nothing if the record's revision is not the one that is kept. `uses`,
    // unless it is NULL, replaces the list of records that cannot be removed while this one stays.
    bool (*put_record)(Index *index, const Record *record, const Keys *uses, bool *stale, Error *error);
    bool (*remove_record)(Index *index, const Record *record, bool *stale, Error *error);

    // Queues the job. If its id is taken, `entry` becomes that job. On failure its file is the caller's.
    bool (*add_job)(Index *index, JobEntry *entry, const Keys *uses, Pool *pool, Error *error);

    // Starts the next job of at least that priority, if there is one. One thread at a time.
    bool (*take_job)(Index *index, int lowest_priority, Pool *pool, JobEntry *entry, Error *error);

    // Gives a job the entry's state (queued again, or ended) with what goes with it. It does nothing if the
    // job has ended meanwhile, or if the entry is from take_job and the job has been taken again. It may be
    // tried again.
    bool (*update_job)(Index *index, const JobEntry *entry, Error *error);

    // Forgets a job that has ended.
    bool (*remove_job)(Index *index, const JobEntry *entry, Error *error);

    // Called a few times a second, from one thread.
    void (*tend)(Index *index);

    void (*close)(Index *index);
} Keeper;

struct Index {
    const Keeper *keeper;
    Database *database;
    Files *files;
    atomic_size_t counts[COLLECTION_COUNT];
    atomic_size_t pending; // jobs that have not ended
};

static inline bool index_is_current(Index *index, Error *error) {
    return index->keeper->catch_up(index, clock_now(), error);
}
