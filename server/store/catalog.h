// Reading the index (index.h): for each mesh, array and scene a small record that names its file.
#pragma once

#include <jansson.h>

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

typedef struct Index Index;

// One that is not there is no error.
bool catalog_get(Index *index, Key key, Pool *pool, Record *record, Error *error);

// The same for the record that names a file, from the index as it stands.
bool catalog_get_by_file(Index *index, const char *file, Pool *pool, Record *record, Error *error);

typedef struct Records {
    Record *records;
    size_t count;
} Records;

// In the order of their names, starting after `after.name` unless that is NULL.
bool catalog_list(Index *index, Key after, size_t most, Pool *pool, Records *list, Error *error);

// Some of those that have expired and that nothing uses.
bool catalog_list_expired(Index *index, double now, Pool *pool, Records *list, Error *error);

// What a "scene" or a "job" uses.
bool catalog_list_uses(Index *index, const char *user_kind, const char *user, Pool *pool, Keys *uses,
                       Error *error);

// ERROR_NOT_FOUND unless all are there.
bool catalog_check_present(Index *index, const Keys *keys, Error *error);

// ERROR_CONFLICT, naming a user.
bool catalog_check_unused(Index *index, Key key, Error *error);

// Whether a record or a job names the file.
bool catalog_names_file(Index *index, const char *name, bool *named, Error *error);

// A new list of [collection, name].
json_t *keys_to_json(const Keys *keys);

bool key_not_found(Key key, Error *error);
