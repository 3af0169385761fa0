// Finished answers to GET, by their ETags.
//
// Equal requests share a turn (queue/task.h), so one draws while the others wait without a thread, and each
// then finds the picture here. If the first fails, times out or loses its client, the next draws instead.
// Every request still looks up what it names before it comes here, so a deleted mesh is never shown.
#pragma once

#include "protocol/results/output.h"
#include "server/queue/task.h"

typedef struct PictureCache PictureCache;

typedef struct CachedPicture {
    const char *media_type, *device; // they outlast the cache
    const char *scalars;             // the header Facetd-Result, or NULL
    Bytes body;
} CachedPicture;

// Its memory comes from the heap, of which it takes at most a quarter.
PictureCache *picture_cache_create(size_t limit, Heap *heap, Error *error);
void picture_cache_destroy(PictureCache *cache);

// The turn of the requests with this target. It lasts until `holder` is cleared.
Turn *picture_cache_turn(PictureCache *cache, const char *target, Pool *holder, Error *error);

// NULL if there is none. It lasts until `holder` is cleared.
const CachedPicture *picture_cache_find(PictureCache *cache, const char *etag, Pool *holder);

// Copies a picture that has just been drawn, with `body` for its body, unless there is no room.
void picture_cache_keep(PictureCache *cache, const char *etag, CachedPicture picture, const Output *body);

// Drops the least recently used one that is not being sent; false if there is none.
bool picture_cache_evict(PictureCache *cache);

typedef struct PictureCounts {
    uint64_t limit, bytes, pictures, hits, misses, evictions;
} PictureCounts;
PictureCounts picture_cache_counts(PictureCache *cache);
