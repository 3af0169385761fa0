#include "kernels/memory/heap.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/memory/region.h"

enum { SPARE_SLOTS = 64, SMALLEST_SPARE = 256 << 10 };

#ifdef __SANITIZE_ADDRESS__
static const size_t MOST_SPARE_BYTES = 0; // reuse would hide overruns
#else
static const size_t MOST_SPARE_BYTES = (size_t)1 << 30;
#endif

typedef struct Spare {
    void *block;
    size_t size;
} Spare;

struct Heap {
    size_t limit;
    atomic_size_t used;
    HeapReclaimer *reclaimer;
    void *reclaimer_context;
    pthread_mutex_t lock; // guards the rest
    Region region;
    Spare spares[SPARE_SLOTS];
    size_t spare_count, spare_bytes;
};

Heap *heap_create(size_t limit, Error *error) {
    Heap *heap = calloc(1, sizeof *heap);
    if (!heap) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    heap->limit = limit;
    pthread_mutex_init(&heap->lock, NULL);
    return heap;
}

void heap_destroy(Heap *heap) {
    if (heap) {
        heap_trim(heap);
        pthread_mutex_destroy(&heap->lock);
        free(heap);
    }
}

void heap_set_reclaimer(Heap *heap, HeapReclaimer *reclaimer, void *context) {
    heap->reclaimer = reclaimer;
    heap->reclaimer_context = context;
}

bool heap_charge(Heap *heap, size_t bytes, Error *error) {
    if (!heap || bytes == 0) {
        return true;
    }
    do {
        size_t used = atomic_load(&heap->used);
        while (bytes <= heap->limit - used) {
            if (atomic_compare_exchange_weak(&heap->used, &used, used + bytes)) {
                return true;
            }
        }
    } while (heap->reclaimer && heap->reclaimer(heap->reclaimer_context));
    return FAIL(error, ERROR_BUSY, "no room for %zu more bytes in the host memory budget just now", bytes);
}

// All threads share the counter, so it is not touched for nothing.
void heap_refund(Heap *heap, size_t bytes) {
    if (heap && bytes > 0) {
        atomic_fetch_sub(&heap->used, bytes);
    }
}

// The smallest spare that holds `size` and wastes at most half as much again.
static void *take_spare(Heap *heap, size_t size) {
    pthread_mutex_lock(&heap->lock);
    Spare *best = NULL;
    for (Spare *spare = heap->spares; spare < heap->spares + heap->spare_count; spare++) {
        if (spare->size >= size && spare->size - size <= size / 2 && (!best || spare->size < best->size)) {
            best = spare;
        }
    }
    void *block = NULL;
    if (best) {
        block = best->block;
        heap->spare_bytes -= best->size;
        *best = heap->spares[--heap->spare_count];
    }
    pthread_mutex_unlock(&heap->lock);
    return block;
}

static bool keep_spare(Heap *heap, void *block) {
    const size_t size = malloc_usable_size(block);
    pthread_mutex_lock(&heap->lock);
    const size_t total = heap->spare_bytes + size;
    const bool kept =
        heap->spare_count < SPARE_SLOTS && total <= MOST_SPARE_BYTES && total <= heap->limit / 8;
    if (kept) {
        heap->spares[heap->spare_count++] = (Spare){block, size};
        heap->spare_bytes = total;
    }
    pthread_mutex_unlock(&heap->lock);
    return kept;
}

void heap_set_region(Heap *heap, void *base, size_t size) {
    heap->region = (Region){base, base ? size : 0, {0}};
}

static void *take_from_region(Heap *heap, size_t size) {
    pthread_mutex_lock(&heap->lock);
    void *block = size <= heap->region.size / 2 ? region_take(&heap->region, size) : NULL;
    pthread_mutex_unlock(&heap->lock);
    return block;
}

static void let_go(Heap *heap, void *block, size_t size) {
    if (heap && region_has(&heap->region, block)) {
        pthread_mutex_lock(&heap->lock);
        region_give_back(&heap->region, block);
        pthread_mutex_unlock(&heap->lock);
    } else if (!heap || size < SMALLEST_SPARE || !keep_spare(heap, block)) {
        free(block);
    }
}

static void *move(Heap *heap, void *block, size_t old_size, size_t size, bool passing) {
    const bool in_region = heap && block && region_has(&heap->region, block);
    if (in_region && size <= old_size) {
        return block;
    }
    void *moved = NULL;
    if (heap && (!block || in_region) && size >= SMALLEST_SPARE) {
        moved = passing ? take_from_region(heap, size) : NULL;
        moved = moved ? moved : take_spare(heap, size);
    }
    moved = moved ? moved : realloc(in_region ? NULL : block, size ? size : 1);
    if (moved && in_region) {
        memcpy(moved, block, old_size);
        let_go(heap, block, old_size);
    }
    return moved;
}

static void *resize(Heap *heap, void *block, size_t old_size, size_t size, bool passing, Error *error) {
    const size_t growth = size > old_size ? size - old_size : 0;
    if (!heap_charge(heap, growth, error)) {
        return NULL;
    }
    void *moved = move(heap, block, old_size, size, passing);
    heap_refund(heap, moved ? old_size + growth - size : growth);
    if (!moved) {
        error_set(error, ERROR_BUSY, "the system has no %zu bytes of memory to give just now", size);
    }
    return moved;
}

void *heap_resize(Heap *heap, void *block, size_t old_size, size_t size, Error *error) {
    return resize(heap, block, old_size, size, false, error);
}

void *heap_resize_passing(Heap *heap, void *block, size_t old_size, size_t size, Error *error) {
    return resize(heap, block, old_size, size, true, error);
}

void heap_free(Heap *heap, void *block, size_t size) {
    heap_refund(heap, size);
    let_go(heap, block, size);
}

void heap_trim(Heap *heap) {
    pthread_mutex_lock(&heap->lock);
    while (heap->spare_count > 0) {
        free(heap->spares[--heap->spare_count].block);
    }
    heap->spare_bytes = 0;
    pthread_mutex_unlock(&heap->lock);
}

size_t heap_limit(const Heap *heap) {
    return heap ? heap->limit : PTRDIFF_MAX;
}

size_t heap_used(const Heap *heap) {
    return atomic_load(&heap->used);
}
