#include "server/base/cache.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "kernels/base/stop.h"
#include "server/base/condition.h"
#include "server/base/container.h"

static const double STOP_INTERVAL = 0.05;

typedef enum EntryState { ENTRY_MAKING, ENTRY_READY, ENTRY_FAILED } EntryState;

struct CacheEntry {
    const char *key; // the search tree holds its address
    Cache *cache;
    TAILQ_ENTRY(CacheEntry) by_age; // while it is listed
    bool listed;                    // whether its key finds it
    EntryState state;
    size_t holders;
    void (*clear)(void *value);
    max_align_t value[]; // and then the key's text
};

struct Cache {
    pthread_mutex_t lock;
    pthread_cond_t made;
    void *by_key;
    TAILQ_HEAD(, CacheEntry) by_age;
    CacheCounts counts;
};

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Finds any one entry whose key starts with the sought text.
static int compare_prefix(const void *prefix, const void *entry) {
    const char *text = *(const char *const *)prefix;
    return strncmp(text, *(const char *const *)entry, strlen(text));
}

// Of a node of the search tree.
static CacheEntry *entry_at(const char **const *node) {
    return CONTAINER_OF(*node, CacheEntry, key);
}

Cache *cache_create(Error *error) {
    Cache *cache = calloc(1, sizeof *cache);
    if (!cache) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    pthread_mutex_init(&cache->lock, NULL);
    condition_init(&cache->made);
    TAILQ_INIT(&cache->by_age);
    return cache;
}

void cache_destroy(Cache *cache) {
    if (cache) {
        cache_forget(cache, "");
        free(cache);
    }
}

static void unlist(CacheEntry *entry) {
    if (entry->listed) {
        tdelete(&entry->key, &entry->cache->by_key, compare_keys);
        TAILQ_REMOVE(&entry->cache->by_age, entry, by_age);
        entry->cache->counts.entries--;
        entry->listed = false;
    }
}

// Lets go of one hold and of the lock.
static void release_and_unlock(CacheEntry *entry) {
    const bool last = --entry->holders == 0 && !entry->listed;
    pthread_mutex_unlock(&entry->cache->lock);
    if (last) {
        entry->clear(entry->value);
        free(entry);
    }
}

void cache_release(void *entry) {
    pthread_mutex_lock(&((CacheEntry *)entry)->cache->lock);
    release_and_unlock(entry);
}

static CacheEntry *make_and_unlock(Cache *cache, const char *key, const CacheMaker *maker, Error *error) {
    CacheEntry *entry = calloc(1, sizeof *entry + maker->size + strlen(key) + 1);
    if (entry) {
        entry->key = memcpy((char *)entry->value + maker->size, key, strlen(key) + 1);
    }
    if (!entry || !tsearch(&entry->key, &cache->by_key, compare_keys)) {
        pthread_mutex_unlock(&cache->lock);
        free(entry);
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    entry->cache = cache;
    entry->listed = true;
    entry->holders = 1;
    entry->clear = maker->clear;
    TAILQ_INSERT_TAIL(&cache->by_age, entry, by_age);
    cache->counts.entries++;
    pthread_mutex_unlock(&cache->lock);

    const bool made = maker->make(maker->context, entry->value, error);

    pthread_mutex_lock(&cache->lock);
    entry->state = made ? ENTRY_READY : ENTRY_FAILED;
    pthread_cond_broadcast(&cache->made);
    if (made) {
        pthread_mutex_unlock(&cache->lock);
        return entry;
    }
    unlist(entry);
    release_and_unlock(entry);
    return NULL;
}

static void hold_as_newest(CacheEntry *entry) {
    entry->holders++;
    TAILQ_REMOVE(&entry->cache->by_age, entry, by_age);
    TAILQ_INSERT_TAIL(&entry->cache->by_age, entry, by_age);
}

CacheEntry *cache_hold(Cache *cache, const char *key, const CacheMaker *maker, Error *error) {
    for (;;) {
        pthread_mutex_lock(&cache->lock);
        const char **const *found = tfind(&key, &cache->by_key, compare_keys);
        if (!found) {
            return make_and_unlock(cache, key, maker, error);
        }
        CacheEntry *entry = entry_at(found);
        hold_as_newest(entry);
        while (entry->state == ENTRY_MAKING) {
            if (!stop_check(error)) {
                release_and_unlock(entry);
                return NULL;
            }
            condition_wait_until(&cache->made, &cache->lock, clock_now() + STOP_INTERVAL);
        }
        if (entry->state == ENTRY_READY) {
            pthread_mutex_unlock(&cache->lock);
            return entry;
        }
        release_and_unlock(entry); // its maker failed, for reasons that may not be ours
    }
}

CacheEntry *cache_hold_present(Cache *cache, const char *key) {
    pthread_mutex_lock(&cache->lock);
    const char **const *found = tfind(&key, &cache->by_key, compare_keys);
    CacheEntry *entry = found && entry_at(found)->state == ENTRY_READY ? entry_at(found) : NULL;
    if (entry) {
        hold_as_newest(entry);
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

void *cache_value(CacheEntry *entry) {
    return entry->value;
}

static bool drop_and_unlock(Cache *cache, CacheEntry *entry) {
    if (!entry) {
        pthread_mutex_unlock(&cache->lock);
        return false;
    }
    entry->holders++;
    unlist(entry);
    release_and_unlock(entry);
    return true;
}

void cache_forget(Cache *cache, const char *prefix) {
    const char **const *found;
    do {
        pthread_mutex_lock(&cache->lock);
        found = tfind(&prefix, &cache->by_key, compare_prefix);
    } while (drop_and_unlock(cache, found ? entry_at(found) : NULL));
}

bool cache_evict(void *untyped) {
    Cache *cache = untyped;
    pthread_mutex_lock(&cache->lock);
    CacheEntry *entry = TAILQ_FIRST(&cache->by_age);
    while (entry && entry->holders > 0) {
        entry = TAILQ_NEXT(entry, by_age);
    }
    cache->counts.evictions += entry != NULL;
    return drop_and_unlock(cache, entry);
}

CacheCounts cache_counts(Cache *cache) {
    pthread_mutex_lock(&cache->lock);
    const CacheCounts counts = cache->counts;
    pthread_mutex_unlock(&cache->lock);
    return counts;
}
