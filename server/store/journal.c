#include "server/store/journal.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/values/clock.h"
#include "protocol/problem.h"
#include "protocol/words.h"

#define COLUMNS                                                                                        \
    "id, fingerprint, kind, state, priority, suspect, created, deadline, started, finished, request, " \
    "result, reply, error_code, error_detail, number"
#define SELECT_JOBS "SELECT " COLUMNS " FROM jobs "

const char *const JOB_STATE_NAMES[] = {"queued", "running", "done", "failed", "cancelled", NULL};

struct Journal {
    Database *database;
    Files *files;
    atomic_size_t pending;
    bool recovered;
};

// Tried again before each take if the disk is full, so that the daemon still starts. Takes never overlap.
static bool recover(Journal *journal, Error *error) {
    journal->recovered =
        journal->recovered ||
        database_run(journal->database, NULL, error,
                     "UPDATE jobs SET state = 'queued', started = NULL WHERE state = 'running'", "");
    return journal->recovered;
}

Journal *journal_open(Database *database, Files *files, Error *error) {
    Journal *journal = calloc(1, sizeof *journal);
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    if ((journal || FAIL(error, ERROR_BUSY, "out of host memory")) &&
        database_run(database, &rows, error, "SELECT count(*) FROM jobs WHERE state IN ('queued', 'running')",
                     "")) {
        *journal =
            (Journal){.database = database, .files = files, .pending = (size_t)cell_integer(rows.cells[0])};
        recover(journal, &(Error){0});
    } else {
        free(journal);
        journal = NULL;
    }
    pool_clear(&pool);
    return journal;
}

void journal_close(Journal *journal) {
    free(journal);
}

size_t journal_count_pending(const Journal *journal) {
    return journal->pending;
}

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

bool journal_get(Journal *journal, const char *id, Pool *pool, JobEntry *entry, Error *error) {
    Rows rows = {.pool = pool};
    return first_entry(database_run(journal->database, &rows, error, SELECT_JOBS "WHERE id = ?", "s", id),
                       &rows, entry);
}

bool journal_add(Journal *journal, JobEntry *entry, const Keys *uses, Pool *pool, Error *error) {
    Database *database = journal->database;
    JobEntry earlier = {0};
    bool ok = database_begin(database, error) && journal_get(journal, entry->id.text, pool, &earlier, error);
    const bool fresh = ok && !earlier.id.text[0];
    if (fresh) {
        journal->pending++;
        ok = database_run(database, NULL, error,
                          "INSERT INTO jobs (id, fingerprint, kind, state, priority, created, deadline, "
                          "request) VALUES (?, ?, ?, 'queued', ?, ?, ?, ?)",
                          "sssidds", entry->id.text, entry->fingerprint.text, entry->kind,
                          (int64_t)entry->priority, entry->created, entry->deadline, entry->request.text) &&
             catalog_set_uses(database, "job", entry->id.text, uses, error);
    }
    ok = database_end(database, ok, error);
    journal->pending -= fresh && !ok;
    if (ok && !fresh) {
        files_remove(journal->files, &entry->request);
        *entry = earlier;
    }
    return ok;
}

bool journal_list(Journal *journal, int state, const char *after, size_t most, Pool *pool, JobEntries *list,
                  Error *error) {
    Rows rows = {.pool = pool};
    return database_run(journal->database, &rows, error,
                        SELECT_JOBS
                        "WHERE number < ?1 AND (?2 IS NULL OR state = ?2) ORDER BY number DESC LIMIT ?3",
                        "isi", after ? cell_integer(after) : INT64_MAX,
                        state < 0 ? NULL : JOB_STATE_NAMES[state], (int64_t)most) &&
           entries_of(&rows, list, error);
}

bool journal_list_overdue(Journal *journal, double now, double ended_before, Pool *pool, JobEntries *list,
                          Error *error) {
    Rows rows = {.pool = pool};
    return database_run(journal->database, &rows, error,
                        SELECT_JOBS "INDEXED BY jobs_by_deadline WHERE state = 'queued' AND deadline IS NOT "
                                    "NULL AND deadline <= ? UNION ALL " SELECT_JOBS
                                    "WHERE finished <= ? LIMIT 1024",
                        "dd", now, ended_before) &&
           entries_of(&rows, list, error);
}

bool journal_take(Journal *journal, int lowest_priority, Pool *pool, JobEntry *entry, Error *error) {
    Rows rows = {.pool = pool};
    return first_entry(recover(journal, error) &&
                           database_run(journal->database, &rows, error,
                                        "UPDATE jobs SET state = 'running', started = ? WHERE number = "
                                        "(SELECT number FROM jobs WHERE state = 'queued' AND priority >= ? "
                                        "ORDER BY priority DESC, number LIMIT 1) RETURNING " COLUMNS,
                                        "di", clock_calendar(), (int64_t)lowest_priority),
                       &rows, entry);
}

static bool end_job(Journal *journal, const JobEntry *entry, Error *error) {
    Database *database = journal->database;
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    bool ok = database_begin(database, error) &&
              database_run(database, &rows, error,
                           "UPDATE jobs SET state = ?, finished = ?, request = NULL, result = ?, reply = ?, "
                           "error_code = ?, error_detail = ? WHERE request = ? RETURNING id",
                           "sdsssss", JOB_STATE_NAMES[entry->state], clock_calendar(), entry->result.text,
                           entry->reply, entry->error.code ? problem_name(entry->error.code) : NULL,
                           entry->error.code ? entry->error.detail : NULL, entry->request.text) &&
              (rows.count == 0 || catalog_set_uses(database, "job", entry->id.text, &(Keys){0}, error));
    ok = database_end(database, ok, error);
    if (ok) {
        journal->pending -= rows.count;
        files_remove(journal->files, rows.count ? &entry->request : &entry->result);
    }
    pool_clear(&pool);
    return ok;
}

bool journal_update(Journal *journal, const JobEntry *entry, Error *error) {
    return job_has_ended(entry)
               ? end_job(journal, entry, error)
               : database_run(
                     journal->database, NULL, error,
                     "UPDATE jobs SET state = 'queued', started = NULL, suspect = ? WHERE request = ?", "is",
                     (int64_t)entry->suspect, entry->request.text);
}

bool journal_remove(Journal *journal, const JobEntry *entry, Error *error) {
    if (!database_run(journal->database, NULL, error, "DELETE FROM jobs WHERE number = ?", "i",
                      cell_integer(entry->cursor))) {
        return false;
    }
    files_remove(journal->files, &entry->result);
    return true;
}
