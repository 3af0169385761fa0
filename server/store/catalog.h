// The index of what is kept: for each mesh, array and scene a small record that names its file.
#pragma once

#include "server/store/database.h"
#include "server/store/files.h"

typedef enum Collection { MESHES, ARRAYS, SCENES, COLLECTION_COUNT } Collection;

extern const char *const COLLECTION_NAMES[]; // "meshes"
extern const char *const COLLECTION_NOUNS[]; // "mesh"

typedef struct Key {
    Collection collection;
    const char *name;
} Key;

typedef struct Keys {
    Key *keys;
    size_t count;
} Keys;

typedef struct Record {
    Key key;
    int64_t revision; // differs after every change; 0 in a record that is not there
    FileName file;
    double created, expires; // by clock_calendar; 0 for never
    const char *document;    // a JSON object
} Record;

typedef struct Catalog Catalog;

Catalog *catalog_open(Database *database, Error *error);
void catalog_close(Catalog *catalog);

// One that is not there is no error.
bool catalog_get(Catalog *catalog, Key key, Pool *pool, Record *record, Error *error);

// These two set `stale` and do nothing if the stored revision is not the record's. `uses`, unless it is NULL,
// replaces the list of records that cannot be removed while this one stays.
bool catalog_put(Catalog *catalog, const Record *record, const Keys *uses, bool *stale, Error *error);
bool catalog_remove(Catalog *catalog, const Record *record, bool *stale, Error *error);

typedef struct Records {
    Record *records;
    size_t count;
} Records;

// In the order of their names, starting after `after.name` unless that is NULL.
bool catalog_list(Catalog *catalog, Key after, size_t most, Pool *pool, Records *list, Error *error);

// Some of those that have expired and that nothing uses.
bool catalog_list_expired(Catalog *catalog, double now, Pool *pool, Records *list, Error *error);

// It never waits.
size_t catalog_count(const Catalog *catalog, Collection collection);

// Within a transaction: replaces what a "scene" or a "job" uses.
bool catalog_set_uses(Database *database, const char *user_kind, const char *user, const Keys *uses,
                      Error *error);

bool key_not_found(Key key, Error *error);
