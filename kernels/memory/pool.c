#include "kernels/memory/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct PoolBlock {
    ALIGNED(16) struct PoolBlock *next;
    struct PoolBlock *previous;
    size_t size; // with this header
} PoolBlock;

typedef struct PoolCleanup {
    struct PoolCleanup *next;
    void (*run)(void *);
    void *subject;
} PoolCleanup;

static void link_block(Pool *pool, PoolBlock *block, size_t size) {
    *block = (PoolBlock){.next = pool->blocks, .size = size};
    if (pool->blocks) {
        pool->blocks->previous = block;
    }
    pool->blocks = block;
    pool->bytes += size;
}

static void unlink_block(Pool *pool, PoolBlock *block) {
    *(block->previous ? &block->previous->next : &pool->blocks) = block->next;
    if (block->next) {
        block->next->previous = block->previous;
    }
    pool->bytes -= block->size;
}

void pool_clear(Pool *pool) {
    while (pool->cleanups) {
        const PoolCleanup *cleanup = pool->cleanups;
        pool->cleanups = cleanup->next;
        cleanup->run(cleanup->subject);
    }
    for (PoolBlock *block = pool->blocks, *next; block; block = next) {
        next = block->next;
        heap_free(pool->heap, block, block->size);
    }
    heap_refund(pool->heap, pool->charged);
    *pool = (Pool){.heap = pool->heap, .passing = pool->passing};
}

// In doubles, so that no size can overflow.
static bool could_ever_hold(const Pool *pool, double more, Error *error) {
    const double total = (double)pool_burden(pool) + more;
    return total < (double)heap_limit(pool->heap) ||
           FAIL(error, ERROR_MEMORY_LIMIT,
                "this needs %.0f bytes of host memory; the limit is %zu (host-memory)", total,
                heap_limit(pool->heap));
}

bool pool_charge(Pool *pool, size_t bytes, Error *error) {
    if (!could_ever_hold(pool, (double)bytes, error) || !heap_charge(pool->heap, bytes, error)) {
        return false;
    }
    pool->charged += bytes;
    return true;
}

void *pool_resize(Pool *pool, void *block, size_t count, size_t size, Error *error) {
    PoolBlock *old = block ? (PoolBlock *)block - 1 : NULL;
    const size_t old_size = old ? old->size : 0;
    if (!could_ever_hold(pool, (double)count * (double)size + sizeof *old - (double)old_size, error)) {
        return NULL;
    }
    const size_t bytes = count * size + sizeof *old;
    if (old) {
        unlink_block(pool, old);
    }
    PoolBlock *moved =
        (pool->passing ? heap_resize_passing : heap_resize)(pool->heap, old, old_size, bytes, error);
    if (moved) {
        link_block(pool, moved, bytes);
        return moved + 1;
    }
    if (old) {
        link_block(pool, old, old_size);
    }
    return NULL;
}

void *pool_alloc(Pool *pool, size_t count, size_t size, Error *error) {
    return pool_resize(pool, NULL, count, size, error);
}

void *pool_zeroed(Pool *pool, size_t count, size_t size, Error *error) {
    void *block = pool_alloc(pool, count, size, error);
    return block ? memset(block, 0, count * size) : NULL;
}

void *pool_copy(Pool *pool, const void *items, size_t count, size_t size, Error *error) {
    void *block = pool_alloc(pool, count, size, error);
    return block && count > 0 ? memcpy(block, items, count * size) : block;
}

void pool_free(Pool *pool, void *block) {
    if (block) {
        PoolBlock *header = (PoolBlock *)block - 1;
        unlink_block(pool, header);
        heap_free(pool->heap, header, header->size);
    }
}

bool pool_reserve(Pool *pool, void *items_at, size_t *capacity, size_t needed, size_t size, Error *error) {
    if (needed <= *capacity) {
        return true;
    }
    const size_t stepped = *capacity + *capacity / 2 + 8;
    const size_t grown = needed > stepped ? needed : stepped;
    void *items;
    memcpy(&items, items_at, sizeof items);
    items = pool_resize(pool, items, grown, size, error);
    if (!items) {
        return false;
    }
    memcpy(items_at, &items, sizeof items);
    *capacity = grown;
    return true;
}

char *pool_text(Pool *pool, const char *text, size_t length, Error *error) {
    char *copy = pool_alloc(pool, length + 1, 1, error);
    if (copy) {
        if (length > 0) {
            memcpy(copy, text, length);
        }
        copy[length] = '\0';
    }
    return copy;
}

char *pool_format(Pool *pool, Error *error, const char *format, ...) {
    va_list arguments;
    char usual[256];
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(usual, sizeof usual, format, arguments) + 1;
    va_end(arguments);
    if (size <= sizeof usual) {
        return pool_copy(pool, usual, size, 1, error);
    }
    char *text = pool_alloc(pool, size, 1, error);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

bool pool_defer(Pool *pool, void (*cleanup)(void *), void *subject, Error *error) {
    PoolCleanup *entry = pool_alloc(pool, 1, sizeof *entry, error);
    if (!entry) {
        cleanup(subject);
        return false;
    }
    *entry = (PoolCleanup){.next = pool->cleanups, .run = cleanup, .subject = subject};
    pool->cleanups = entry;
    return true;
}
