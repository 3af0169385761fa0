#include "server/web/picture_cache.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "server/base/cache.h"

enum {
    HEAP_SHARE = 4,
    LARGEST_SHARE = 4,    // so that one picture does not push out all the others
    ENTRY_OVERHEAD = 512, // about what an entry takes besides its body
};

struct PictureCache {
    size_t limit;
    Heap *heap;
    Cache *pictures, *turns;
    _Atomic uint64_t bytes, hits, misses;
};

PictureCache *picture_cache_create(size_t limit, Heap *heap, Error *error) {
    PictureCache *cache = malloc(sizeof *cache);
    if (!cache) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    *cache = (PictureCache){.limit = min_u64(limit, heap_limit(heap) / HEAP_SHARE),
                            .heap = heap,
                            .pictures = cache_create(error),
                            .turns = cache_create(error)};
    if (!cache->pictures || !cache->turns) {
        picture_cache_destroy(cache);
        return NULL;
    }
    return cache;
}

void picture_cache_destroy(PictureCache *cache) {
    if (cache) {
        cache_destroy(cache->pictures);
        cache_destroy(cache->turns);
        free(cache);
    }
}

// ---- Turns.

typedef struct SharedTurn {
    Turn turn;
    Cache *turns;
} SharedTurn;

static bool make_turn(void *turns, void *value, Error *error) {
    (void)error;
    SharedTurn *shared = value;
    turn_init(&shared->turn);
    shared->turns = turns;
    return true;
}

static void clear_turn(void *value) {
    (void)value;
}

// One that nobody holds is not worth keeping.
static void leave_turn(void *entry) {
    Cache *turns = ((const SharedTurn *)cache_value(entry))->turns;
    cache_release(entry);
    cache_evict(turns);
}

Turn *picture_cache_turn(PictureCache *cache, const char *target, Pool *holder, Error *error) {
    const CacheMaker maker = {sizeof(SharedTurn), make_turn, clear_turn, cache->turns};
    CacheEntry *entry = cache_hold(cache->turns, target, &maker, error);
    return entry && pool_defer(holder, leave_turn, entry, error) ? &((SharedTurn *)cache_value(entry))->turn
                                                                 : NULL;
}

// ---- Pictures.

typedef struct Entry {
    CachedPicture picture;
    Pool pool;
    PictureCache *cache;
    size_t counted; // in the cache's `bytes`
} Entry;

typedef struct Drawn {
    PictureCache *cache;
    CachedPicture picture;
    const Output *body;
} Drawn;

// Pictures that are being sent cannot be evicted, and they count.
static bool find_room(PictureCache *cache, size_t size, Error *error) {
    do {
        for (uint64_t used = cache->bytes; used + size <= cache->limit;) {
            if (atomic_compare_exchange_weak(&cache->bytes, &used, used + size)) {
                return true;
            }
        }
    } while (picture_cache_evict(cache));
    return FAIL(error, ERROR_BUSY, "the cache is full");
}

static bool make_entry(void *context, void *value, Error *error) {
    const Drawn *drawn = context;
    const size_t size = drawn->body->size;
    const char *scalars = drawn->picture.scalars;
    Entry *entry = value;
    *entry = (Entry){drawn->picture, .pool = {.heap = drawn->cache->heap}, .cache = drawn->cache};
    if (!find_room(drawn->cache, size + ENTRY_OVERHEAD, error)) {
        return false;
    }
    entry->counted = size + ENTRY_OVERHEAD;
    void *body = pool_alloc(&entry->pool, size, 1, error);
    entry->picture.body = bytes_of(body, size);
    entry->picture.scalars = scalars ? pool_text(&entry->pool, scalars, strlen(scalars), error) : NULL;
    return body && (!scalars || entry->picture.scalars) && output_copy(drawn->body, body, error);
}

static void clear_entry(void *value) {
    Entry *entry = value;
    pool_clear(&entry->pool);
    entry->cache->bytes -= entry->counted;
}

void picture_cache_keep(PictureCache *cache, const char *etag, CachedPicture picture, const Output *body) {
    cache->misses++;
    const CacheMaker maker = {sizeof(Entry), make_entry, clear_entry, &(Drawn){cache, picture, body}};
    CacheEntry *entry = body->size <= cache->limit / LARGEST_SHARE
                            ? cache_hold(cache->pictures, etag, &maker, &(Error){0})
                            : NULL;
    if (entry) {
        cache_release(entry);
    }
}

const CachedPicture *picture_cache_find(PictureCache *cache, const char *etag, Pool *holder) {
    CacheEntry *entry = cache_hold_present(cache->pictures, etag);
    if (!entry || !pool_defer(holder, cache_release, entry, &(Error){0})) {
        return NULL;
    }
    cache->hits++;
    return &((const Entry *)cache_value(entry))->picture;
}

bool picture_cache_evict(PictureCache *cache) {
    return cache_evict(cache->pictures);
}

PictureCounts picture_cache_counts(PictureCache *cache) {
    const CacheCounts counts = cache_counts(cache->pictures);
    return (PictureCounts){cache->limit, cache->bytes,  counts.entries,
                           cache->hits,  cache->misses, counts.evictions};
}
