// Hands out runs of one fixed piece of memory, such as memory that is pinned for a GPU's bus. One thread at a
// time.
#pragma once

#include "kernels/base/portable.h"

enum { REGION_PAGES = 1024 };

// Start one with its base and size.
typedef struct Region {
    uint8_t *base;
    size_t size;
    uint16_t runs[REGION_PAGES]; // at the first page of each run that is taken, its length
} Region;

// NULL if there is no room.
void *region_take(Region *region, size_t size);
void region_give_back(Region *region, const void *block);

static inline bool region_has(const Region *region, const void *block) {
    return (uintptr_t)block - (uintptr_t)region->base < region->size;
}
