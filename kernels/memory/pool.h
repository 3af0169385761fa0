// A pool owns host memory and clean-ups, and lets go of them together. One thread uses it at a time.
// Start one with `Pool pool = {.heap = heap}`, or `{0}` for no budget.
//
// Allocation is also admission: ERROR_MEMORY_LIMIT when the pool and what is `beside` it would outgrow the
// heap's budget, ERROR_BUSY when others hold the room.
#pragma once

#include "kernels/memory/heap.h"

BEGIN_C

typedef struct Pool {
    Heap *heap;
    bool passing;   // it lasts no longer than a request
    size_t bytes;   // of its blocks
    size_t charged; // for memory that libraries hold on its behalf
    size_t beside;  // what its owner holds in other pools, and cannot give up by waiting
    struct PoolBlock *blocks;
    struct PoolCleanup *cleanups;
} Pool;

// All that its owner holds of the budget.
static inline size_t pool_burden(const Pool *pool) {
    return pool->bytes + pool->charged + pool->beside;
}

// Runs the clean-ups, newest first, then frees the memory. The pool can be used again.
void pool_clear(Pool *pool);

// Room for `count` items, aligned to 16 bytes. A count of 0 succeeds.
void *pool_alloc(Pool *pool, size_t count, size_t size, Error *error);
void *pool_zeroed(Pool *pool, size_t count, size_t size, Error *error);
void *pool_copy(Pool *pool, const void *items, size_t count, size_t size, Error *error);

// As realloc: `block` may be NULL, and stays as it was on failure.
void *pool_resize(Pool *pool, void *block, size_t count, size_t size, Error *error);

// Frees one block early. NULL is ignored.
void pool_free(Pool *pool, void *block);

// Makes the array whose pointer is at `items_at` hold `needed` items, growing geometrically.
bool pool_reserve(Pool *pool, void *items_at, size_t *capacity, size_t needed, size_t size, Error *error);
#define POOL_RESERVE(pool, items, capacity, needed, error) \
    ((needed) <= (capacity) ||                             \
     pool_reserve(pool, &(items), &(capacity), needed, sizeof(__typeof__(*(items))), error))

// Counts memory that a library allocates against the budget, until the pool is cleared.
bool pool_charge(Pool *pool, size_t bytes, Error *error);

// NUL-terminated text.
char *pool_text(Pool *pool, const char *text, size_t length, Error *error);
char *pool_format(Pool *pool, Error *error, const char *format, ...) PRINTF_LIKE(3);

// Has pool_clear call `cleanup(subject)`. On failure it is called at once.
bool pool_defer(Pool *pool, void (*cleanup)(void *), void *subject, Error *error);

END_C
