#include "server/fleet/copy.h"

#include <nettle/base64.h>

#include "protocol/text/json.h"
#include "protocol/text/words.h"

// One node may remove a mesh just as another names it in a job. So a removed record that is used still
// counts, as one that has expired does.
static const char *const COPY_TABLES[] = {
    "ALTER TABLE records RENAME TO kept",
    "ALTER TABLE kept ADD COLUMN removed REAL",
    "CREATE INDEX kept_by_expiry ON kept (coalesce(removed, expires))",
    "CREATE INDEX kept_tombstones ON kept (revision) WHERE removed IS NOT NULL",
    ("CREATE VIEW records AS SELECT collection, name, revision, file, created, coalesce(removed, expires) AS "
     "expires, document FROM kept"
     " WHERE removed IS NULL OR EXISTS (SELECT 1 FROM uses WHERE uses.collection = kept.collection AND "
     "uses.name = kept.name)"),
    ("CREATE TABLE entries (subject TEXT PRIMARY KEY, sequence INTEGER NOT NULL UNIQUE, spilled TEXT UNIQUE, "
     "text TEXT NOT NULL, removed REAL, stamp TEXT)"),
    "CREATE INDEX entries_by_removal ON entries (removed) WHERE removed IS NOT NULL",
};

static bool run_each(Copy *copy, const char *const *statements, size_t count, Error *error) {
    bool ok = true;
    for (size_t at = 0; ok && at < count; at++) {
        ok = database_run(copy->index->database, NULL, error, statements[at], "");
    }
    return ok;
}

bool copy_create(Copy *copy, Error *error) {
    copy->index->database = database_open(":memory:", error);
    return copy->index->database && run_each(copy, COPY_TABLES, COUNT_OF(COPY_TABLES), error);
}

static const char *text_of(const json_t *fields, const char *name) {
    return json_string_value(json_object_get(fields, name));
}

static bool entry_of(const Rows *rows, LedgerEntry *entry, Error *error) {
    const char *const *cells =
        rows->count ? rows->cells : (const char *const[]){NULL, NULL, "{}", NULL, NULL};
    entry->sequence = cell_integer(cells[0]);
    entry->removed = cells[1] != NULL;
    entry->fields = json_read(bytes_of_text(cells[2]), rows->pool, error);
    entry->spilled = file_named(cells[3]);
    entry->stamp = fleet_text("%s", cells[4] ? cells[4] : "");
    return entry->fields != NULL;
}

bool copy_read(const Copy *copy, Pool *pool, LedgerEntry *entry, Error *error) {
    Rows rows = {.pool = pool};
    return database_run(copy->index->database, &rows, error,
                        "SELECT sequence, removed, text, spilled, stamp FROM entries WHERE subject = ?", "s",
                        entry->subject.text) &&
           entry_of(&rows, entry, error);
}

bool copy_read_newest(const Copy *copy, int64_t sequence, Pool *pool, LedgerEntry *entry, Error *error) {
    Rows rows = {.pool = pool};
    *entry = (LedgerEntry){0};
    return database_run(copy->index->database, &rows, error,
                        "SELECT sequence, removed, '{}', spilled, stamp FROM entries WHERE sequence <= ? "
                        "ORDER BY sequence DESC LIMIT 1",
                        "i", sequence) &&
           entry_of(&rows, entry, error);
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

static bool copy_record(Copy *copy, const LedgerEntry *old, const LedgerEntry *entry, const char *text,
                        Error *error) {
    const Key key = {(Collection)collection_of(entry->fields), text_of(entry->fields, "name")};
    Database *database = copy->index->database;
    const bool ok =
        database_run(
            database, NULL, error,
            "INSERT OR REPLACE INTO kept VALUES (json_extract(?1, '$.collection'), json_extract(?1, "
            "'$.name'), ?2, json_extract(?1, '$.file'), json_extract(?1, '$.created'), json_extract(?1, "
            "'$.expires'), json_extract(?1, '$.document'), json_extract(?1, '$.removed'))",
            "si", text, entry->sequence) &&
        copy_uses(database, COLLECTION_NOUNS[key.collection], key.name, text, error);
    if (entry->removed || key.collection == SCENES ||
        !json_equal(json_object_get(old->fields, "file"), json_object_get(entry->fields, "file"))) {
        store_forget(copy->store, &key);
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
                         "INSERT OR REPLACE INTO jobs VALUES (coalesce(json_extract(?1, '$.number'), ?2), "
                         "json_extract(?1, '$.id'), json_extract(?1, '$.kind'), json_extract(?1, '$.state'), "
                         "json_extract(?1, '$.priority'), json_extract(?1, '$.fingerprint'), "
                         "json_extract(?1, '$.suspect'), json_extract(?1, '$.created'), json_extract(?1, "
                         "'$.deadline'), json_extract(?1, '$.started'), json_extract(?1, '$.finished'), "
                         "json_extract(?1, '$.request'), json_extract(?1, '$.result'), json_extract(?1, "
                         "'$.reply'), json_extract(?1, '$.error_code'), json_extract(?1, '$.error_detail'))",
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

bool copy_apply(Copy *copy, const json_t *message, Pool *pool, Error *error) {
    LedgerEntry old = {.subject = fleet_text("%s", text_of(message, "subject"))};
    LedgerEntry entry = {.sequence = json_integer_value(json_object_get(message, "seq"))};
    Bytes bytes;
    entry.fields = decode_message(message, pool, &bytes, error) ? json_read(bytes, pool, error) : NULL;
    const FileName spilled = file_named(text_of(entry.fields, "spilled"));
    if (spilled.text[0]) {
        entry.fields = files_read(copy->index->files, &spilled, pool, &bytes, error)
                           ? json_read(bytes, pool, error)
                           : NULL;
    }
    const char *text = entry.fields ? pool_text(pool, (const char *)bytes.data, bytes.size, error) : NULL;
    const double removed = json_number_value(json_object_get(entry.fields, "removed"));
    entry.removed = removed != 0;
    if (!text || !copy_read(copy, pool, &old, error) ||
        !database_run(copy->index->database, NULL, error,
                      "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)", "sissds", old.subject.text,
                      entry.sequence, spilled.text, text, removed, text_of(message, "time"))) {
        return false;
    }
    count(copy->index, entry.fields, 1);
    count(copy->index, old.fields, -1);
    return collection_of(entry.fields) >= 0
               ? copy_record(copy, &old, &entry, text, error)
               : !text_of(entry.fields, "id") || copy_job(copy->index->database, &entry, text, error);
}

bool copy_clear(Copy *copy, Error *error) {
    static const char *const CLEARING[] = {"DELETE FROM entries", "DELETE FROM kept", "DELETE FROM jobs",
                                           "DELETE FROM uses"};
    Index *index = copy->index;
    copy->told = 0;
    index->pending = 0;
    for (Collection collection = 0; collection < COLLECTION_COUNT; collection++) {
        index->counts[collection] = 0;
    }
    files_count(index->files, -(int64_t)files_used(index->files));
    store_forget(copy->store, NULL);
    return run_each(copy, CLEARING, COUNT_OF(CLEARING), error);
}

bool copy_changed_jobs(Copy *copy, Rows *rows, Error *error) {
    Database *database = copy->index->database;
    Rows newest = {.pool = rows->pool};
    const bool ok =
        database_begin(database, error) &&
        database_run(
            database, rows, error,
            "SELECT sequence, json_extract(text, '$.id') AS id, json_extract(text, '$.state') AS state "
            "FROM entries WHERE sequence > ? AND id IS NOT NULL AND state IS NOT NULL ORDER BY sequence",
            "i", copy->told) &&
        database_run(database, &newest, error, "SELECT max(sequence) FROM entries", "");
    copy->told = ok ? cell_integer(newest.cells[0]) : copy->told;
    return database_end(database, ok, error);
}

// The newest message stays, since it is what the nodes check the stream by.
bool copy_old_tombstones(const Copy *copy, double before, Rows *rows, Error *error) {
    return database_run(copy->index->database, rows, error,
                        "SELECT sequence, spilled FROM entries WHERE removed < ? AND sequence NOT IN (SELECT "
                        "revision FROM records) "
                        "AND sequence < (SELECT max(sequence) FROM entries)",
                        "d", before);
}

bool copy_forget_tombstone(Copy *copy, int64_t sequence, Error *error) {
    Database *database = copy->index->database;
    return database_run(database, NULL, error,
                        "DELETE FROM entries WHERE sequence = ? AND removed IS NOT NULL", "i", sequence) &&
           database_run(database, NULL, error, "DELETE FROM kept WHERE revision = ? AND removed IS NOT NULL",
                        "i", sequence);
}

bool copy_names_file(const Copy *copy, const char *name, bool *named, Error *error) {
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    const bool ok = database_run(copy->index->database, &rows, error,
                                 "SELECT 1 FROM entries WHERE spilled = ?", "s", name) &&
                    catalog_names_file(copy->index, name, named, error);
    *named = ok && (*named || rows.count > 0);
    pool_clear(&pool);
    return ok;
}
