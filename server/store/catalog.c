#include "server/store/catalog.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "protocol/words.h"
#include "server/digest.h"

#define SELECT_RECORDS "SELECT collection, name, revision, file, created, expires, document FROM records "

const char *const COLLECTION_NAMES[] = {"meshes", "arrays", "scenes", NULL};
const char *const COLLECTION_NOUNS[] = {"mesh", "array", "scene"};

struct Catalog {
    Database *database;
    atomic_size_t counts[COLLECTION_COUNT];
};

bool key_not_found(Key key, Error *error) {
    return FAIL(error, ERROR_NOT_FOUND, "there is no %s \"%.130s\"", COLLECTION_NOUNS[key.collection],
                key.name);
}

Catalog *catalog_open(Database *database, Error *error) {
    Catalog *catalog = calloc(1, sizeof *catalog);
    bool ok = catalog || FAIL(error, ERROR_BUSY, "out of host memory");
    Pool pool = {0};
    for (Collection collection = 0; ok && collection < COLLECTION_COUNT; collection++) {
        Rows rows = {.pool = &pool};
        ok = database_run(database, &rows, error, "SELECT count(*) FROM records WHERE collection = ?", "s",
                          COLLECTION_NAMES[collection]);
        catalog->counts[collection] = ok ? (size_t)cell_integer(rows.cells[0]) : 0;
    }
    pool_clear(&pool);
    if (!ok) {
        free(catalog);
        return NULL;
    }
    catalog->database = database;
    return catalog;
}

void catalog_close(Catalog *catalog) {
    free(catalog);
}

size_t catalog_count(const Catalog *catalog, Collection collection) {
    return catalog->counts[collection];
}

static Record record_of(const char *const *cells) {
    return (Record){
        .key = {(Collection)words_find(COLLECTION_NAMES, cells[0], strlen(cells[0])), cells[1]},
        .revision = cell_integer(cells[2]),
        .file = file_named(cells[3]),
        .created = cell_real(cells[4]),
        .expires = cell_real(cells[5]),
        .document = cells[6],
    };
}

static bool records_of(const Rows *rows, Records *list, Error *error) {
    *list = (Records){pool_alloc(rows->pool, rows->count, sizeof(Record), error), rows->count};
    for (size_t row = 0; list->records && row < rows->count; row++) {
        list->records[row] = record_of(rows_at(rows, row));
    }
    return list->records != NULL;
}

bool catalog_get(Catalog *catalog, Key key, Pool *pool, Record *record, Error *error) {
    Rows rows = {.pool = pool};
    const bool ok =
        database_run(catalog->database, &rows, error, SELECT_RECORDS "WHERE collection = ? AND name = ?",
                     "ss", COLLECTION_NAMES[key.collection], key.name);
    *record = ok && rows.count > 0 ? record_of(rows.cells) : (Record){.key = key};
    return ok;
}

bool catalog_list(Catalog *catalog, Key after, size_t most, Pool *pool, Records *list, Error *error) {
    Rows rows = {.pool = pool};
    return database_run(catalog->database, &rows, error,
                        SELECT_RECORDS
                        "WHERE collection = ? AND name > coalesce(?, '') ORDER BY name LIMIT ?",
                        "ssi", COLLECTION_NAMES[after.collection], after.name, (int64_t)most) &&
           records_of(&rows, list, error);
}

bool catalog_list_expired(Catalog *catalog, double now, Pool *pool, Records *list, Error *error) {
    Rows rows = {.pool = pool};
    return database_run(catalog->database, &rows, error,
                        SELECT_RECORDS
                        "WHERE expires <= ? AND NOT EXISTS (SELECT 1 FROM uses WHERE uses.collection = "
                        "records.collection AND uses.name = records.name) LIMIT 256",
                        "d", now) &&
           records_of(&rows, list, error);
}

static bool find_revision(Database *database, Key key, int64_t *revision, Error *error) {
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    const bool ok =
        database_run(database, &rows, error, "SELECT revision FROM records WHERE collection = ? AND name = ?",
                     "ss", COLLECTION_NAMES[key.collection], key.name);
    *revision = ok && rows.count > 0 ? cell_integer(rows.cells[0]) : 0;
    pool_clear(&pool);
    return ok;
}

bool catalog_set_uses(Database *database, const char *user_kind, const char *user, const Keys *uses,
                      Error *error) {
    bool ok = database_run(database, NULL, error, "DELETE FROM uses WHERE user_kind = ? AND user = ?", "ss",
                           user_kind, user);
    for (size_t index = 0; ok && index < uses->count; index++) {
        const Key key = uses->keys[index];
        int64_t revision;
        ok = find_revision(database, key, &revision, error) && (revision != 0 || key_not_found(key, error)) &&
             database_run(database, NULL, error, "INSERT OR IGNORE INTO uses VALUES (?, ?, ?, ?)", "ssss",
                          user_kind, user, COLLECTION_NAMES[key.collection], key.name);
    }
    return ok;
}

// Starts a transaction, in which the record may be changed unless it is stale.
static bool begin_change(Database *database, const Record *record, bool *stale, Error *error) {
    int64_t revision = 0;
    const bool ok = database_begin(database, error) && find_revision(database, record->key, &revision, error);
    *stale = ok && revision != record->revision;
    return ok;
}

bool catalog_put(Catalog *catalog, const Record *record, const Keys *uses, bool *stale, Error *error) {
    Database *database = catalog->database;
    const Key key = record->key;
    bool ok = begin_change(database, record, stale, error);
    if (ok && !*stale) {
        ok = database_run(database, NULL, error,
                          "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?)", "ssisdds",
                          COLLECTION_NAMES[key.collection], key.name, (int64_t)(random_number() >> 1 | 1),
                          record->file.text, record->created, record->expires, record->document) &&
             (!uses || catalog_set_uses(database, COLLECTION_NOUNS[key.collection], key.name, uses, error));
    }
    ok = database_end(database, ok, error);
    catalog->counts[key.collection] += ok && !*stale && record->revision == 0;
    return ok;
}

static bool check_unused(Database *database, Key key, Error *error) {
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    const bool ok = database_run(database, &rows, error,
                                 "SELECT user_kind, user FROM uses WHERE collection = ? AND name = ? LIMIT 1",
                                 "ss", COLLECTION_NAMES[key.collection], key.name) &&
                    (rows.count == 0 || FAIL(error, ERROR_CONFLICT, "the %s \"%s\" uses this %s",
                                             rows.cells[0], rows.cells[1], COLLECTION_NOUNS[key.collection]));
    pool_clear(&pool);
    return ok;
}

bool catalog_remove(Catalog *catalog, const Record *record, bool *stale, Error *error) {
    Database *database = catalog->database;
    const Key key = record->key;
    bool ok = begin_change(database, record, stale, error);
    if (ok && !*stale) {
        ok = check_unused(database, key, error) &&
             database_run(database, NULL, error, "DELETE FROM records WHERE collection = ? AND name = ?",
                          "ss", COLLECTION_NAMES[key.collection], key.name) &&
             catalog_set_uses(database, COLLECTION_NOUNS[key.collection], key.name, &(Keys){0}, error);
    }
    ok = database_end(database, ok, error);
    catalog->counts[key.collection] -= ok && !*stale;
    return ok;
}
