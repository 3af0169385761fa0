// This node's copy of the ledger (ledger.c), as the index's SQL.
#include <nettle/base64.h>

#include "protocol/text/json.h"
#include "protocol/text/words.h"
#include "server/base/log.h"
#include "server/fleet/state.h"

#define FIELD(name) "json_extract(?1, '$." name "')"

// One node may remove a mesh just as another names it in a job. So a removed record that is used still
// counts, as one that has expired does.
static const char *const COPY_TABLES[] = {
    "ALTER TABLE records RENAME TO kept",
    "ALTER TABLE kept ADD COLUMN removed REAL",
    "CREATE INDEX kept_by_expiry ON kept (coalesce(removed, expires))",
    ("CREATE VIEW records AS SELECT collection, name, revision, file, created, coalesce(removed, expires) AS "
     "expires, document FROM kept"
     " WHERE removed IS NULL OR EXISTS (SELECT 1 FROM uses WHERE uses.collection = kept.collection AND "
     "uses.name = kept.name)"),
    ("CREATE TABLE entries (subject TEXT PRIMARY KEY, sequence INTEGER NOT NULL UNIQUE, spilled TEXT UNIQUE, "
     "text TEXT NOT NULL, removed REAL)"),
    "CREATE INDEX entries_by_removal ON entries (removed) WHERE removed IS NOT NULL",
};

static bool run_each(Fleet *fleet, const char *const *statements, size_t count, Error *error) {
    bool ok = true;
    for (size_t at = 0; ok && at < count; at++) {
        ok = database_run(fleet->index.database, NULL, error, statements[at], "");
    }
    return ok;
}

bool copy_create(Fleet *fleet, Error *error) {
    fleet->index.database = database_open(":memory:", error);
    return fleet->index.database && run_each(fleet, COPY_TABLES, COUNT_OF(COPY_TABLES), error);
}

static const char *text_of(const json_t *fields, const char *name) {
    return json_string_value(json_object_get(fields, name));
}

bool copy_read(Fleet *fleet, Pool *pool, LedgerEntry *entry, Error *error) {
    Rows rows = {.pool = pool};
    if (!database_run(fleet->index.database, &rows, error,
                      "SELECT sequence, removed, text FROM entries WHERE subject = ?", "s",
                      entry->subject.text)) {
        return false;
    }
    entry->sequence = rows.count ? cell_integer(rows.cells[0]) : 0;
    entry->removed = rows.count && rows.cells[1];
    entry->fields = json_read(bytes_of_text(rows.count ? rows.cells[2] : "{}"), pool, error);
    return entry->fields != NULL;
}

// The entry's Collection, or -1 if it is no record that this release knows.
static int collection_of(const json_t *fields) {
    const char *name = text_of(fields, "collection");
    return name && text_of(fields, "name") ? words_find(COLLECTION_NAMES, name, strlen(name)) : -1;
}

static void count(Index *index, const json_t *fields, int sign) {
    if (json_is_number(json_object_get(fields, "removed"))) {
        return;
    }
    if (collection_of(fields) >= 0) {
        index->counts[collection_of(fields)] += (size_t)sign;
    }
    index->pending += text_of(fields, "request") ? (size_t)sign : 0;
    const char *const members[] = {"file", "request", "result"};
    for (size_t member = 0; member < COUNT_OF(members); member++) {
        const FileName file = file_named(text_of(fields, members[member]));
        files_count(index->files, sign * (int64_t)file_size(&file));
    }
}

static bool copy_uses(Database *database, const char *user_kind, const char *user, const char *text,
                      Error *error) {
    return database_run(database, NULL, error, "DELETE FROM uses WHERE user_kind = ? AND user = ?", "ss",
                        user_kind, user) &&
           database_run(database, NULL, error,
                        "INSERT OR IGNORE INTO uses SELECT ?2, ?3, json_extract(value, '$[0]'), "
                        "json_extract(value, '$[1]') FROM json_each(?1, '$.uses')",
                        "sss", text, user_kind, user);
}

static bool copy_record(Fleet *fleet, const LedgerEntry *old, const LedgerEntry *entry, const char *text,
                        Error *error) {
    const Key key = {(Collection)collection_of(entry->fields), text_of(entry->fields, "name")};
    Database *database = fleet->index.database;
    const bool ok =
        database_run(
            database, NULL, error,
            "INSERT OR REPLACE INTO kept VALUES (" FIELD("collection") ", " FIELD("name") ", ?2, " FIELD(
                "file") ", " FIELD("created") ", " FIELD("expires") ", " FIELD("document") ", " FIELD("remove"
                                                                                                      "d") ")",
            "si", text, entry->sequence) &&
        copy_uses(database, COLLECTION_NOUNS[key.collection], key.name, text, error);
    if (entry->removed || key.collection == SCENES ||
        !json_equal(json_object_get(old->fields, "file"), json_object_get(entry->fields, "file"))) {
        store_forget(fleet->store, &key);
    }
    return ok;
}

// A job's number is that of its first message.
static bool copy_job(Database *database, const LedgerEntry *entry, const char *text, Error *error) {
    const char *id = text_of(entry->fields, "id");
    return copy_uses(database, "job", id, text, error) &&
           database_run(database, NULL, error, "DELETE FROM jobs WHERE id = ?", "s", id) &&
           (entry->removed ||
            database_run(database, NULL, error,
                         "INSERT OR REPLACE INTO jobs VALUES (coalesce(" FIELD("number") ", ?2), " FIELD("id") ", " FIELD("kind") ", " FIELD("state") ", " FIELD("priority") ", " FIELD("fingerprint") ", " FIELD("suspect") ", " FIELD(
                             "created") ", " FIELD("deadline") ", " FIELD("started") ", " FIELD("finished") ", " FIELD("request") ", " FIELD("result") ", " FIELD("reply") ", " FIELD("error_code") ", " FIELD("error_detail") ")",
                         "si", text, entry->sequence));
}

static bool decode_message(const json_t *message, Pool *pool, Bytes *text, Error *error) {
    const char *coded = text_of(message, "data") ? text_of(message, "data") : "";
    size_t size = BASE64_DECODE_LENGTH(strlen(coded));
    uint8_t *bytes = pool_alloc(pool, size, 1, error);
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    const bool ok = bytes && (base64_decode_update(&decoder, &size, bytes, strlen(coded), coded) ||
                              FAIL(error, ERROR_UNREADABLE, "it is not base64"));
    *text = bytes_of(bytes, size);
    return ok;
}

static bool copy_message(Fleet *fleet, const json_t *message, Pool *pool, Error *error) {
    LedgerEntry old = {.subject = fleet_text("%s", text_of(message, "subject"))};
    LedgerEntry entry = {.sequence = json_integer_value(json_object_get(message, "seq"))};
    Bytes bytes;
    entry.fields = decode_message(message, pool, &bytes, error) ? json_read(bytes, pool, error) : NULL;
    const FileName spilled = file_named(text_of(entry.fields, "spilled"));
    if (spilled.text[0]) {
        entry.fields = files_read(fleet->index.files, &spilled, pool, &bytes, error)
                           ? json_read(bytes, pool, error)
                           : NULL;
    }
    const char *text = entry.fields ? pool_text(pool, (const char *)bytes.data, bytes.size, error) : NULL;
    const double removed = json_number_value(json_object_get(entry.fields, "removed"));
    entry.removed = removed != 0;
    if (!text || !copy_read(fleet, pool, &old, error) ||
        !database_run(fleet->index.database, NULL, error,
                      "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", "sissd", old.subject.text,
                      entry.sequence, spilled.text, text, removed)) {
        return false;
    }
    count(&fleet->index, entry.fields, 1);
    count(&fleet->index, old.fields, -1);
    return collection_of(entry.fields) >= 0
               ? copy_record(fleet, &old, &entry, text, error)
               : !text_of(entry.fields, "id") || copy_job(fleet->index.database, &entry, text, error);
}

// The stream's leader answers, so nothing that was acknowledged before is missed.
static bool copy_next(Fleet *fleet, bool *found, Error *error) {
    Pool pool = {0};
    BusAnswer answer;
    *found = bus_call(fleet->bus, "STREAM.MSG.GET", fleet->ledger_stream.text,
                      json_pack("{sI ss}", "seq", (json_int_t)fleet->sequence + 1, "next_by_subj", ">"),
                      &pool, &answer, error);
    bool ok = *found || answer.refusal == JETSTREAM_NO_MESSAGE;
    const json_t *message = json_object_get(answer.body, "message");
    if (*found && !copy_message(fleet, message, &pool, error)) {
        ok = error->code != ERROR_NOT_READY && error->code != ERROR_BUSY;
        log_line(LOG_LEVEL_ERROR, "cannot read %s from the ledger: %s", text_of(message, "subject"),
                 error->detail);
    }
    if (ok && *found) {
        fleet->sequence = json_integer_value(json_object_get(message, "seq"));
    }
    pool_clear(&pool);
    return ok;
}

static bool start_afresh(Fleet *fleet, Error *error) {
    static const char *const CLEARING[] = {"DELETE FROM entries", "DELETE FROM kept", "DELETE FROM jobs",
                                           "DELETE FROM uses"};
    Index *index = &fleet->index;
    fleet->copy_is_suspect = false;
    fleet->sequence = 0;
    fleet->current_as_of = 0;
    index->pending = 0;
    for (Collection collection = 0; collection < COLLECTION_COUNT; collection++) {
        index->counts[collection] = 0;
    }
    files_count(index->files, -(int64_t)files_used(index->files));
    store_forget(fleet->store, NULL);
    return run_each(fleet, CLEARING, COUNT_OF(CLEARING), error);
}

static bool follow(Fleet *fleet, Error *error) {
    bool found = false;
    double asked = clock_now();
    // A copy that has not been current for long may have missed tombstones that are gone by now. It is given
    // up only once NATS answers.
    const bool old =
        fleet->current_as_of > 0 && asked - fleet->current_as_of > (double)fleet->settings->fleet_grace / 2;
    bool ok =
        !(old || fleet->copy_is_suspect) || (copy_next(fleet, &found, error) && start_afresh(fleet, error));
    for (found = true; ok && found;) {
        asked = clock_now();
        ok = copy_next(fleet, &found, error);
    }
    if (ok) {
        fleet->current_as_of = asked;
    } else {
        fleet_note_trouble(fleet, error);
    }
    return ok;
}

bool copy_catch_up(Fleet *fleet, double since, bool insist, Error *error) {
    if (!insist && !fleet_is_reachable(fleet, error)) {
        return false;
    }
    // Those who wait for the lock are served by the one who has it, if it asked after they came.
    const bool ok = database_begin(fleet->index.database, error) &&
                    (insist || fleet_is_reachable(fleet, error)) &&
                    (fleet->current_as_of >= since || follow(fleet, error));
    return database_end(fleet->index.database, true, ok ? error : &(Error){0}) && ok;
}

bool copy_tell_jobs(Fleet *fleet, int64_t *told, Error *error) {
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    const bool ok = database_run(fleet->index.database, &rows, error,
                                 "SELECT sequence, json_extract(text, '$.id'), json_extract(text, '$.state') "
                                 "FROM entries WHERE sequence > ? ORDER BY sequence",
                                 "i", *told);
    bool any_queued = false;
    for (size_t row = 0; ok && row < rows.count; row++) {
        const char *const *cells = rows_at(&rows, row);
        *told = cell_integer(cells[0]);
        if (cells[1] && cells[2]) {
            const int state = words_find(JOB_STATE_NAMES, cells[2], strlen(cells[2]));
            fleet->watcher.job_changed(fleet->watcher.context, cells[1], *told, state >= JOB_DONE);
            any_queued |= state == JOB_QUEUED;
        }
    }
    if (any_queued) {
        fleet->watcher.work_may_wait(fleet->watcher.context);
    }
    pool_clear(&pool);
    return ok;
}
