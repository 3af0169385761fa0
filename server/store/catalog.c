#include "server/store/catalog.h"

#include "protocol/text/words.h"
#include "server/store/index.h"

#define SELECT_RECORDS "SELECT collection, name, revision, file, created, expires, document FROM records "

const char *const COLLECTION_NAMES[] = {"meshes", "arrays", "scenes", NULL};
const char *const COLLECTION_NOUNS[] = {"mesh", "array", "scene"};

bool key_not_found(Key key, Error *error) {
    return FAIL(error, ERROR_NOT_FOUND, "there is no %s \"%.130s\"", COLLECTION_NOUNS[key.collection],
                key.name);
}

json_t *keys_to_json(const Keys *keys) {
    json_t *list = json_array();
    for (size_t at = 0; at < keys->count; at++) {
        json_array_append_new(
            list, json_pack("[ss]", COLLECTION_NAMES[keys->keys[at].collection], keys->keys[at].name));
    }
    return list;
}

static Key key_of(const char *const *cells) {
    return (Key){(Collection)words_find(COLLECTION_NAMES, cells[0], strlen(cells[0])), cells[1]};
}

static Record record_of(const char *const *cells) {
    return (Record){
        .key = key_of(cells),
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

bool catalog_get(Index *index, Key key, Pool *pool, Record *record, Error *error) {
    Rows rows = {.pool = pool};
    const bool ok =
        index_is_current(index, error) &&
        database_run(index->database, &rows, error, SELECT_RECORDS "WHERE collection = ? AND name = ?", "ss",
                     COLLECTION_NAMES[key.collection], key.name);
    *record = ok && rows.count > 0 ? record_of(rows.cells) : (Record){.key = key};
    return ok;
}

bool catalog_get_by_file(Index *index, const char *file, Pool *pool, Record *record, Error *error) {
    Rows rows = {.pool = pool};
    const bool ok = database_run(index->database, &rows, error, SELECT_RECORDS "WHERE file = ?", "s", file);
    *record = ok && rows.count > 0 ? record_of(rows.cells) : (Record){0};
    return ok;
}

bool catalog_list(Index *index, Key after, size_t most, Pool *pool, Records *list, Error *error) {
    Rows rows = {.pool = pool};
    return index_is_current(index, error) &&
           database_run(index->database, &rows, error,
                        SELECT_RECORDS
                        "WHERE collection = ? AND name > coalesce(?, '') ORDER BY name LIMIT ?",
                        "ssi", COLLECTION_NAMES[after.collection], after.name, (int64_t)most) &&
           records_of(&rows, list, error);
}

bool catalog_list_expired(Index *index, double now, Pool *pool, Records *list, Error *error) {
    Rows rows = {.pool = pool};
    return index_is_current(index, error) &&
           database_run(index->database, &rows, error,
                        SELECT_RECORDS
                        "WHERE expires <= ? AND NOT EXISTS (SELECT 1 FROM uses WHERE uses.collection = "
                        "records.collection AND uses.name = records.name) LIMIT 256",
                        "d", now) &&
           records_of(&rows, list, error);
}

bool catalog_list_uses(Index *index, const char *user_kind, const char *user, Pool *pool, Keys *uses,
                       Error *error) {
    Rows rows = {.pool = pool};
    if (!database_run(index->database, &rows, error,
                      "SELECT collection, name FROM uses WHERE user_kind = ? AND user = ?", "ss", user_kind,
                      user)) {
        return false;
    }
    *uses = (Keys){pool_alloc(pool, rows.count, sizeof(Key), error), rows.count};
    for (size_t row = 0; uses->keys && row < rows.count; row++) {
        uses->keys[row] = key_of(rows_at(&rows, row));
    }
    return uses->keys != NULL;
}

bool catalog_check_present(Index *index, const Keys *keys, Error *error) {
    bool ok = true;
    for (size_t at = 0; ok && at < keys->count; at++) {
        const Key key = keys->keys[at];
        Pool pool = {0};
        Rows rows = {.pool = &pool};
        ok = database_run(index->database, &rows, error,
                          "SELECT 1 FROM records WHERE collection = ? AND name = ?", "ss",
                          COLLECTION_NAMES[key.collection], key.name) &&
             (rows.count > 0 || key_not_found(key, error));
        pool_clear(&pool);
    }
    return ok;
}

bool catalog_check_unused(Index *index, Key key, Error *error) {
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    const bool ok = database_run(index->database, &rows, error,
                                 "SELECT user_kind, user FROM uses WHERE collection = ? AND name = ? LIMIT 1",
                                 "ss", COLLECTION_NAMES[key.collection], key.name) &&
                    (rows.count == 0 || FAIL(error, ERROR_CONFLICT, "the %s \"%s\" uses this %s",
                                             rows.cells[0], rows.cells[1], COLLECTION_NOUNS[key.collection]));
    pool_clear(&pool);
    return ok;
}

bool catalog_names_file(Index *index, const char *name, bool *named, Error *error) {
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    const bool ok = database_run(index->database, &rows, error,
                                 "SELECT 1 FROM records WHERE file = ?1 UNION ALL SELECT 1 FROM jobs WHERE "
                                 "request = ?1 OR result = ?1",
                                 "s", name);
    *named = rows.count > 0;
    pool_clear(&pool);
    return ok;
}
