// What is kept in the state directory, and the copies of it that stay in host memory.
#pragma once

#include <stdatomic.h>

#include "kernels/asset/asset.h"
#include "protocol/parameters/scene.h"
#include "server/base/cache.h"
#include "server/store/index.h"
#include "server/store/precondition.h"

enum { LONGEST_NAME = 128 };

// A key as caches know it. No key's is the start of another's.
typedef struct CacheKey {
    char text[LONGEST_NAME + 32];
} CacheKey;

typedef struct Store {
    Heap *heap;
    Index *index;
    Cache *items;
    // Optional. Told of each record that has changed or gone, so that what was derived from it can go too.
    void (*changed)(void *context, const CacheKey *key);
    void *context;
} Store;

// A record's content, in memory. Nothing changes it but `jobs`.
typedef struct Item {
    Pool pool;
    Record record;
    CacheKey cache_key;
    uint32_t reader;    // of a mesh: the version that decoded it, on which answers depend
    atomic_size_t jobs; // that use it now
    union {
        Asset asset;
        Array array;
        Scene scene;
    };
} Item;

// Of a store whose `heap`, `changed` and `context` are set. Its `index` is to be set next, and goes when it
// closes.
bool store_open(Store *store, Error *error);
void store_close(Store *store);

// Drops what is in memory of a record that another node has changed, or of all if `key` is NULL.
void store_forget(Store *store, const Key *key);

// The item stays until `holder` is cleared. If it is in memory, the disk is not touched. It is at least as
// new as `since`, by clock_now.
Item *store_hold(Store *store, Key key, double since, Pool *holder, Error *error);

// ERROR_NOT_FOUND if there is none.
bool store_find(Store *store, Key key, Pool *pool, Record *record, Error *error);

// An edit is shown the record as it is (with a revision of 0 if there is none), and says what it shall be.
typedef struct Edit {
    Record record;
    const Output *content; // of a new file for it; or NULL
    const Keys *uses;      // or NULL for no change
    bool unchanged;
} Edit;
typedef bool Editor(void *context, Edit *edit, Pool *pool, Error *error);

// Calls the editor again if another change came first. `record` is then the outcome, with the revision that
// it had before.
bool store_edit(Store *store, Key key, Editor *editor, void *context, Pool *pool, Record *record,
                Error *error);

// ERROR_CONFLICT if a scene or a job uses it.
bool store_remove(Store *store, Key key, Precondition precondition, Error *error);

// Removes records whose ttl has passed, unless they are in use.
bool store_expire(Store *store, Error *error);
