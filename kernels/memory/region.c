#include "kernels/memory/region.h"

void *region_take(Region *region, size_t size) {
    if (size == 0 || size > region->size) {
        return NULL;
    }
    const size_t page_size = region->size / REGION_PAGES, pages = (size + page_size - 1) / page_size;
    for (size_t start = 0, page = 0; page < REGION_PAGES;) {
        if (region->runs[page] > 0) {
            start = page += region->runs[page];
        } else if (++page - start == pages) {
            region->runs[start] = (uint16_t)pages;
            return region->base + start * page_size;
        }
    }
    return NULL;
}

void region_give_back(Region *region, const void *block) {
    region->runs[(size_t)((const uint8_t *)block - region->base) / (region->size / REGION_PAGES)] = 0;
}
