#include "server/store/journal.h"

#include <stdio.h>

#include "protocol/results/problem.h"
#include "protocol/text/words.h"
#include "server/store/index.h"

#define SELECT_JOBS                                                                                  \
    "SELECT id, fingerprint, kind, state, priority, suspect, created, deadline, started, finished, " \
    "request, result, reply, error_code, error_detail, number FROM jobs "

const char *const JOB_STATE_NAMES[] = {"queued", "running", "done", "failed", "cancelled", NULL};

static JobEntry entry_of(const char *const *cells) {
    JobEntry entry = {
        .kind = cells[2],
        .state = (JobState)words_find(JOB_STATE_NAMES, cells[3], strlen(cells[3])),
        .priority = (int)cell_integer(cells[4]),
        .suspect = cell_integer(cells[5]) != 0,
        .created = cell_real(cells[6]),
        .deadline = cell_real(cells[7]),
        .started = cell_real(cells[8]),
        .finished = cell_real(cells[9]),
        .request = file_named(cells[10]),
        .result = file_named(cells[11]),
        .reply = cells[12],
        .cursor = cells[15],
    };
    snprintf(entry.id.text, sizeof entry.id.text, "%s", cells[0]);
    snprintf(entry.fingerprint.text, sizeof entry.fingerprint.text, "%s", cells[1] ? cells[1] : "");
    if (cells[13]) {
        error_set(&entry.error, problem_named(cells[13]), "%s", cells[14] ? cells[14] : "");
    }
    return entry;
}

static bool first_entry(bool ok, const Rows *rows, JobEntry *entry) {
    *entry = ok && rows->count > 0 ? entry_of(rows->cells) : (JobEntry){0};
    return ok;
}

static bool entries_of(const Rows *rows, JobEntries *list, Error *error) {
    *list = (JobEntries){pool_alloc(rows->pool, rows->count, sizeof(JobEntry), error), rows->count};
    for (size_t row = 0; list->entries && row < rows->count; row++) {
        list->entries[row] = entry_of(rows_at(rows, row));
    }
    return list->entries != NULL;
}

bool journal_get(Index *index, const char *id, Pool *pool, JobEntry *entry, Error *error) {
    Rows rows = {.pool = pool};
    return first_entry(index_is_current(index, error) &&
                           database_run(index->database, &rows, error, SELECT_JOBS "WHERE id = ?", "s", id),
                       &rows, entry);
}

bool journal_list(Index *index, int state, const char *after, size_t most, Pool *pool, JobEntries *list,
                  Error *error) {
    Rows rows = {.pool = pool};
    return index_is_current(index, error) &&
           database_run(index->database, &rows, error,
                        SELECT_JOBS
                        "WHERE number < ?1 AND (?2 IS NULL OR state = ?2) ORDER BY number DESC LIMIT ?3",
                        "isi", after ? cell_integer(after) : INT64_MAX,
                        state < 0 ? NULL : JOB_STATE_NAMES[state], (int64_t)most) &&
           entries_of(&rows, list, error);
}

bool journal_list_overdue(Index *index, double now, double ended_before, Pool *pool, JobEntries *list,
                          Error *error) {
    Rows rows = {.pool = pool};
    return index_is_current(index, error) &&
           database_run(index->database, &rows, error,
                        SELECT_JOBS "INDEXED BY jobs_by_deadline WHERE state = 'queued' AND deadline IS NOT "
                                    "NULL AND deadline <= ? UNION ALL " SELECT_JOBS
                                    "WHERE finished <= ? LIMIT 1024",
                        "dd", now, ended_before) &&
           entries_of(&rows, list, error);
}

bool journal_next(Index *index, int lowest_priority, Pool *pool, JobEntry *entry, Error *error) {
    Rows rows = {.pool = pool};
    return first_entry(
        database_run(index->database, &rows, error,
                     SELECT_JOBS
                     "WHERE state = 'queued' AND priority >= ? ORDER BY priority DESC, number LIMIT 1",
                     "i", (int64_t)lowest_priority),
        &rows, entry);
}

bool journal_any_pending(Index *index, int priority, Pool *pool, JobEntry *entry, Error *error) {
    Rows rows = {.pool = pool};
    return first_entry(database_run(index->database, &rows, error,
                                    SELECT_JOBS
                                    "WHERE state IN ('queued', 'running') AND priority = ? LIMIT 1",
                                    "i", (int64_t)priority),
                       &rows, entry);
}
