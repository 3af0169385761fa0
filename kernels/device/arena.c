// Device memory: who owns it, and whether it fits the budget.
#include <stdlib.h>

#include "kernels/device/backend.h"

typedef struct ArenaBlock {
    struct ArenaBlock *older;
    void *memory;
    size_t bytes;
} ArenaBlock;

static void *allocate_within_budget(Stream *stream, size_t bytes) {
    Device *device = stream->device;
    do {
        if (atomic_add_u64(&device->memory_used, bytes) + bytes <= device->options.memory_limit) {
            void *memory = device->backend->allocate(stream, bytes);
            if (memory) {
                return memory;
            }
        }
        atomic_add_u64(&device->memory_used, 0 - bytes);
    } while (!stream->error.code && device->reclaimer && device->reclaimer(device->reclaimer_context));
    if (!stream->error.code) {
        error_set(&stream->error, ERROR_DEVICE_MEMORY,
                  "no room for %zu more bytes of device memory: %zu of %zu are in use (device-memory)", bytes,
                  device_memory_used(device), device->options.memory_limit);
    }
    return NULL;
}

void *stream_allocate(Stream *stream, Arena *arena, size_t count, size_t size) {
    if (stream->error.code) {
        return NULL;
    }
    const size_t limit = stream->device->options.memory_limit;
    size_t bytes;
    if (__builtin_mul_overflow(count ? count : 1, size, &bytes) || bytes > limit - arena->bytes) {
        error_set(&stream->error, ERROR_MEMORY_LIMIT,
                  "this needs %.0f bytes of device memory; the limit is %zu (device-memory)",
                  (double)arena->bytes + (double)count * (double)size, limit);
        return NULL;
    }
    ArenaBlock *block = malloc(sizeof *block);
    if (!block) {
        error_set(&stream->error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    *block =
        (ArenaBlock){.older = arena->blocks, .memory = allocate_within_budget(stream, bytes), .bytes = bytes};
    if (!block->memory) {
        free(block);
        return NULL;
    }
    *arena = (Arena){.device = stream->device, .bytes = arena->bytes + bytes, .blocks = block};
    return block->memory;
}

static void release_down_to(Arena *arena, Stream *stream, const ArenaBlock *kept) {
    while (arena->blocks != kept && arena->blocks) {
        ArenaBlock *block = arena->blocks;
        arena->blocks = block->older;
        arena->bytes -= block->bytes;
        arena->device->backend->release(arena->device, stream, block->memory, block->bytes);
        atomic_add_u64(&arena->device->memory_used, 0 - block->bytes);
        free(block);
    }
}

void arena_clear(Arena *arena) {
    release_down_to(arena, NULL, NULL);
}

Arena *stream_scratch(Stream *stream) {
    return &stream->scratch;
}

ScratchMark stream_mark(const Stream *stream) {
    return (ScratchMark){stream->scratch.blocks};
}

void stream_release(Stream *stream, ScratchMark mark) {
    release_down_to(&stream->scratch, stream, mark.newest);
}

ScratchMark arena_mark(const Arena *arena) {
    return (ScratchMark){arena->blocks};
}

void arena_release(Stream *stream, Arena *arena, ScratchMark mark) {
    release_down_to(arena, stream, mark.newest);
}
