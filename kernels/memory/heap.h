// A budget of host memory, shared by threads. Fresh pages cost about 0.6 ms a MiB, so a heap keeps a few
// large blocks for the next taker. Most code wants a Pool, which draws on a heap.
#pragma once

#include "kernels/base/error.h"

BEGIN_C

typedef struct Heap Heap;

// Asked to give up cached memory when the budget is short. Returns whether it freed any.
typedef bool HeapReclaimer(void *context);

Heap *heap_create(size_t limit, Error *error);
void heap_destroy(Heap *heap);
void heap_set_reclaimer(Heap *heap, HeapReclaimer *reclaimer, void *context);

// Moves `block` (NULL with an old size of 0 for a new one) to `size` bytes. A NULL heap has no limit.
// On failure, ERROR_BUSY, the block is as it was.
void *heap_resize(Heap *heap, void *block, size_t old_size, size_t size, Error *error);
void heap_free(Heap *heap, void *block, size_t size);

// As heap_resize, for a block that will soon be freed: if it is large it may lie in the heap's region.
void *heap_resize_passing(Heap *heap, void *block, size_t old_size, size_t size, Error *error);

// Gives it memory that is better than the system's, such as device_pin's. It must outlast its blocks.
void heap_set_region(Heap *heap, void *base, size_t size);

// Counts bytes that are allocated elsewhere against the budget, and stops counting them.
bool heap_charge(Heap *heap, size_t bytes, Error *error);
void heap_refund(Heap *heap, size_t bytes);

// Returns the spare blocks to the system.
void heap_trim(Heap *heap);

size_t heap_limit(const Heap *heap);
size_t heap_used(const Heap *heap);

END_C
