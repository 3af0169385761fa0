#include "server/store/embedded.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "protocol/results/problem.h"
#include "server/store/sweep.h"

typedef struct Embedded {
    Index index; // first
    bool recovered;
} Embedded;

static bool catch_up(Index *index, double since, Error *error) {
    (void)index, (void)since, (void)error;
    return true;
}

static bool set_uses(Index *index, const char *user_kind, const char *user, const Keys *uses, Error *error) {
    bool ok = catalog_check_present(index, uses, error) &&
              database_run(index->database, NULL, error, "DELETE FROM uses WHERE user_kind = ? AND user = ?",
                           "ss", user_kind, user);
    for (size_t at = 0; ok && at < uses->count; at++) {
        ok = database_run(index->database, NULL, error, "INSERT OR IGNORE INTO uses VALUES (?, ?, ?, ?)",
                          "ssss", user_kind, user, COLLECTION_NAMES[uses->keys[at].collection],
                          uses->keys[at].name);
    }
    return ok;
}

// ---- Records.

// Starts a transaction, in which the record may be changed unless it is stale.
static bool begin_change(Index *index, const Record *record, bool *stale, Error *error) {
    Pool pool = {0};
    Record kept;
    const bool ok =
        database_begin(index->database, error) && catalog_get(index, record->key, &pool, &kept, error);
    *stale = ok && kept.revision != record->revision;
    pool_clear(&pool);
    return ok;
}

static bool put_record(Index *index, const Record *record, const Keys *uses, bool *stale, Error *error) {
    const Key key = record->key;
    bool ok = begin_change(index, record, stale, error);
    if (ok && !*stale) {
        ok = database_run(index->database, NULL, error,
                          "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?)", "ssisdds",
                          COLLECTION_NAMES[key.collection], key.name, (int64_t)(random_number() >> 1 | 1),
                          record->file.text, record->created, record->expires, record->document) &&
             (!uses || set_uses(index, COLLECTION_NOUNS[key.collection], key.name, uses, error)) &&
             database_claim_room(index->database, error);
    }
    ok = database_end(index->database, ok, error);
    index->counts[key.collection] += ok && !*stale && record->revision == 0;
    return ok;
}

static bool try_remove_record(Index *index, const Record *record, bool *stale, Error *error) {
    const Key key = record->key;
    bool ok = begin_change(index, record, stale, error);
    if (ok && !*stale) {
        ok = catalog_check_unused(index, key, error) &&
             database_run(index->database, NULL, error,
                          "DELETE FROM records WHERE collection = ? AND name = ?", "ss",
                          COLLECTION_NAMES[key.collection], key.name) &&
             set_uses(index, COLLECTION_NOUNS[key.collection], key.name, &(Keys){0}, error);
    }
    ok = database_end(index->database, ok, error);
    index->counts[key.collection] -= ok && !*stale;
    return ok;
}

// ---- Jobs.

// Tried again before each take if the disk is full, so that the daemon still starts.
static bool recover(Embedded *self, Error *error) {
    self->recovered =
        self->recovered ||
        database_run(self->index.database, NULL, error,
                     "UPDATE jobs SET state = 'queued', started = NULL WHERE state = 'running'", "");
    return self->recovered;
}

static bool add_job(Index *index, JobEntry *entry, const Keys *uses, Pool *pool, Error *error) {
    JobEntry earlier = {0};
    bool ok =
        database_begin(index->database, error) && journal_get(index, entry->id.text, pool, &earlier, error);
    const bool fresh = ok && !earlier.id.text[0];
    if (fresh) {
        index->pending++;
        ok = database_run(index->database, NULL, error,
                          "INSERT INTO jobs (id, fingerprint, kind, state, priority, created, deadline, "
                          "request) VALUES (?, ?, ?, 'queued', ?, ?, ?, ?)",
                          "sssidds", entry->id.text, entry->fingerprint.text, entry->kind,
                          (int64_t)entry->priority, entry->created, entry->deadline, entry->request.text) &&
             set_uses(index, "job", entry->id.text, uses, error) &&
             database_claim_room(index->database, error);
    }
    ok = database_end(index->database, ok, error);
    index->pending -= fresh && !ok;
    if (ok && !fresh) {
        files_remove(index->files, &entry->request);
        *entry = earlier;
    }
    return ok;
}

static bool take_job(Index *index, int lowest_priority, Pool *pool, JobEntry *entry, Error *error) {
    if (!recover((Embedded *)index, error)) {
        return false;
    }
    JobEntry next = {0};
    bool ok = database_begin(index->database, error) &&
              journal_next(index, lowest_priority, pool, &next, error) &&
              (!next.id.text[0] || database_run(index->database, NULL, error,
                                                "UPDATE jobs SET state = 'running', started = ? WHERE id = ?",
                                                "ds", clock_calendar(), next.id.text));
    ok = database_end(index->database, ok, error);
    *entry = ok ? next : (JobEntry){0};
    return ok;
}

static bool end_job(Index *index, const JobEntry *entry, Error *error) {
    const Error *failure = entry->error.code ? &entry->error : NULL;
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    bool ok = database_begin(index->database, error) &&
              database_run(index->database, &rows, error,
                           "UPDATE jobs SET state = ?, finished = ?, request = NULL, result = ?, reply = ?, "
                           "error_code = ?, error_detail = ? WHERE request = ? RETURNING id",
                           "sdsssss", JOB_STATE_NAMES[entry->state], clock_calendar(), entry->result.text,
                           entry->reply, failure ? problem_name(failure->code) : NULL,
                           failure ? failure->detail : NULL, entry->request.text) &&
              (rows.count == 0 || set_uses(index, "job", entry->id.text, &(Keys){0}, error)) &&
              (entry->state != JOB_DONE || database_claim_room(index->database, error));
    ok = database_end(index->database, ok, error);
    if (ok) {
        index->pending -= rows.count;
        files_remove(index->files, rows.count ? &entry->request : &entry->result);
    }
    pool_clear(&pool);
    return ok;
}

static bool try_update_job(Index *index, const JobEntry *entry, Error *error) {
    return job_has_ended(entry)
               ? end_job(index, entry, error)
               : database_run(
                     index->database, NULL, error,
                     "UPDATE jobs SET state = 'queued', started = NULL, suspect = ? WHERE request = ?", "is",
                     (int64_t)entry->suspect, entry->request.text);
}

static bool try_remove_job(Index *index, const JobEntry *entry, Error *error) {
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    const bool ok =
        database_run(index->database, &rows, error, "DELETE FROM jobs WHERE number = ? RETURNING id", "i",
                     cell_integer(entry->cursor));
    if (ok && rows.count > 0) {
        files_remove(index->files, &entry->result);
    }
    pool_clear(&pool);
    return ok;
}

// ---- What must work on a full disk (database.h). Other writers may take the room first, so each tries a few
// times.

enum { MOST_TRIES = 8 };

static bool worth_another_try(Index *index, int *tries, const Error *failure) {
    return ++*tries < MOST_TRIES && database_made_room(index->database, failure);
}

static bool remove_record(Index *index, const Record *record, bool *stale, Error *error) {
    bool ok;
    for (int tries = 0;
         !(ok = try_remove_record(index, record, stale, error)) && worth_another_try(index, &tries, error);) {
    }
    return ok;
}

static bool update_job(Index *index, const JobEntry *entry, Error *error) {
    bool ok;
    for (int tries = 0;
         !(ok = try_update_job(index, entry, error)) && worth_another_try(index, &tries, error);) {
    }
    return ok;
}

static bool remove_job(Index *index, const JobEntry *entry, Error *error) {
    bool ok;
    for (int tries = 0;
         !(ok = try_remove_job(index, entry, error)) && worth_another_try(index, &tries, error);) {
    }
    return ok;
}

// ---- Opening.

static void tend(Index *index) {
    files_survey(index->files);
}

static void close_index(Index *index) {
    database_close(index->database);
    files_close(index->files);
    free(index);
}

static const Keeper EMBEDDED = {catch_up, catalog_names_file, put_record, remove_record, add_job,
                                take_job, update_job,         remove_job, tend,          close_index};

// Starting empty would hide that the index is lost, and set every file aside.
static bool check_index_present(Files *files, const char *path, Error *error) {
    struct stat facts;
    bool none = false;
    return (stat(path, &facts) == 0 && facts.st_size > 0) ||
           (files_are_none(files, &none, error) &&
            (none || FAIL(error, ERROR_CONFLICT,
                          "there are stored files but no %s; restore the index, or move the files to "
                          "set-aside/ and run `facetd check-store --restore`",
                          path)));
}

static bool count_all(Index *index, Pool *pool, Error *error) {
    Rows counts = {.pool = pool}, files = {.pool = pool};
    if (!database_run(index->database, &counts, error,
                      "SELECT total(collection = ?), total(collection = ?), total(collection = ?), (SELECT "
                      "count(*) FROM jobs WHERE request IS NOT NULL) FROM records",
                      "sss", COLLECTION_NAMES[MESHES], COLLECTION_NAMES[ARRAYS], COLLECTION_NAMES[SCENES]) ||
        !database_run(index->database, &files, error,
                      "SELECT file FROM records UNION ALL SELECT coalesce(request, result) FROM jobs", "")) {
        return false;
    }
    for (Collection collection = 0; collection < COLLECTION_COUNT; collection++) {
        index->counts[collection] = (size_t)cell_real(counts.cells[collection]);
    }
    index->pending = (size_t)cell_integer(counts.cells[COLLECTION_COUNT]);
    for (size_t row = 0; row < files.count; row++) {
        const FileName name = file_named(files.cells[row]);
        files_count(index->files, (int64_t)file_size(&name));
    }
    return true;
}

static bool open_directory(Index *index, const Settings *settings, Pool *pool, Error *error) {
    const char *files = pool_format(pool, error, "%s/files", settings->state_dir);
    const char *path = pool_format(pool, error, "%s/index.db", settings->state_dir);
    index->files =
        files && path && make_directories(files, error)
            ? files_open(settings->state_dir, (FilesOptions){.quota = settings->store_quota}, error)
            : NULL;
    index->database =
        index->files && check_index_present(index->files, path, error) ? database_open(path, error) : NULL;
    return index->database && sweep(index, 0, NULL, error) && count_all(index, pool, error);
}

Index *embedded_open(const Settings *settings, Error *error) {
    Embedded *self = calloc(1, sizeof *self);
    if (!self) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    self->index.keeper = &EMBEDDED;
    Pool pool = {0};
    const bool ok = open_directory(&self->index, settings, &pool, error);
    pool_clear(&pool);
    if (!ok) {
        close_index(&self->index);
        return NULL;
    }
    recover(self, &(Error){0});
    tend(&self->index);
    return &self->index;
}
