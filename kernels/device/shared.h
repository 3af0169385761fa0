// Memory that another process can map, through a file descriptor: either host memory or a GPU's own.
//
// stream_copy reads and writes both kinds. Nothing else may touch it, because the other process can change it
// at any moment. That process cannot resize it, and its own mapping outlives ours.
#pragma once

#include "kernels/device/device.h"

BEGIN_C

typedef struct SharedMemory {
    Device *device;
    uint8_t *address;
    size_t size;
    bool on_device; // it counts against the device's memory. The CPU's is host memory all the same
} SharedMemory;

// Zeros, at least `size` of them. Host memory is registered with `device`, and serves every other device too.
// The caller closes `file`.
bool shared_memory_open(SharedMemory *memory, Device *device, bool on_device, size_t size, int *file,
                        Error *error);

// Once no queued operation uses it.
void shared_memory_close(SharedMemory *memory);

// Copies some of it to the host, for a thread that has no stream.
bool shared_memory_read(const SharedMemory *memory, void *host, const void *source, size_t bytes,
                        Error *error);

END_C
