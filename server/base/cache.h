// Values that are costly to make, shared between threads by key. A value stays while anyone holds it; after
// that it stays until its memory is wanted, least recently used first.
#pragma once

#include "kernels/base/error.h"

typedef struct Cache Cache;
typedef struct CacheEntry CacheEntry;

typedef struct CacheMaker {
    size_t size; // of the value, which starts as zeros
    bool (*make)(void *context, void *value, Error *error);
    void (*clear)(void *value); // also after `make` has failed
    void *context;
} CacheMaker;

Cache *cache_create(Error *error);

// When nothing is held any more.
void cache_destroy(Cache *cache);

// Holds the value of `key`, which is made now if it is not there. One thread makes it while others wait.
CacheEntry *cache_hold(Cache *cache, const char *key, const CacheMaker *maker, Error *error);

// The same if it is there, and else NULL.
CacheEntry *cache_hold_present(Cache *cache, const char *key);
void *cache_value(CacheEntry *entry);

// Takes a CacheEntry; untyped for pool_defer.
void cache_release(void *entry);

// Later holders of the keys that start with `prefix` get a fresh value. Present ones keep theirs.
void cache_forget(Cache *cache, const char *prefix);

// Frees the oldest value that nobody holds; false if there is none. Takes a Cache; untyped as a reclaimer.
bool cache_evict(void *cache);

typedef struct CacheCounts {
    uint64_t entries, evictions;
} CacheCounts;
CacheCounts cache_counts(Cache *cache);
