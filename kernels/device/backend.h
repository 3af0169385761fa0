// What a kind of device provides. Private to kernels/device, and to tests that stand in for a device.
//
// stream.c does the bookkeeping: a back end is never asked for empty work, nor for any after a failure.
#pragma once

#include "kernels/device/kernel.h"
#include "kernels/device/shared.h"
#include "kernels/device/sides.h"

BEGIN_C

enum { INBOX_BYTES = 1024 };

// Host memory that a stream's kernels can read.
typedef struct Inbox {
    uint8_t lent[INBOX_BYTES]; // see stream_lend
    Stop stop;
} Inbox;

typedef struct SortTask {
    const void *keys;
    void *sorted_keys;
    const uint32_t *values; // or NULL
    uint32_t *sorted_values;
    uint32_t count, bits;
    bool wide; // 64-bit keys
} SortTask;

typedef struct ScanTask {
    const uint32_t *counts;
    void *offsets;
    uint32_t count;
    bool wide; // 64-bit offsets
} ScanTask;

// Operations report failure in stream->error.
typedef struct Backend {
    void (*close)(Device *device);
    void (*trim)(Device *device);
    void (*open_native)(Stream *stream);
    void (*close_native)(Stream *stream);
    // NULL with no error means that the memory is not there just now.
    void *(*allocate)(Stream *stream, size_t bytes);
    // In the stream's order, or at once if it is NULL.
    void (*release)(Device *device, Stream *stream, void *memory, size_t bytes);
    void (*upload)(Stream *stream, void *target, const void *host, size_t bytes);
    void (*download)(Stream *stream, void *host, const void *source, size_t bytes);
    void (*copy)(Stream *stream, void *target, const void *source, size_t bytes);
    void (*fill)(Stream *stream, void *target, uint8_t byte, size_t bytes);
    void (*run)(Stream *stream, const Kernel *kernel, uint32_t count, const void *args);
    void (*sort)(Stream *stream, const SortTask *task);
    void (*scan)(Stream *stream, const ScanTask *task);
    // Also called after a failure. A lost device replaces any earlier error.
    void (*wait)(Stream *stream);
    void *(*pin)(Device *device, size_t bytes, void *already); // optional: as device_pin

    // For shared.c. A device whose memory is the host's has none of these.
    bool (*share)(SharedMemory *memory, int *file, Error *error); // sets its address, and rounds its size up
    void (*unshare)(const SharedMemory *memory);
    bool (*read_shared)(const SharedMemory *memory, void *host, const void *source, size_t bytes,
                        Error *error);
    void (*lock_pages)(const SharedMemory *memory, bool locked); // of host memory, for faster copies
} Backend;

struct Device {
    const Backend *backend;
    void *state; // the back end's
    DeviceInfo info;
    DeviceOptions options;
    uint32_t slice;
    uint64_t memory_used; // atomic
    DeviceReclaimer *reclaimer;
    void *reclaimer_context;
};

struct Stream {
    Device *device;
    void *native; // the back end's
    Error error;
    Arena scratch;
    Arena lasting;
    WorkMeter meter; // its limit is 0 while it is unused
    uint64_t spent;  // its count, if no kernel has run since that was seen. A download may see it
    bool spent_is_known;
    Inbox *inbox; // or NULL. Set by open_native
    size_t inbox_used;
    Stop stop; // unless there is an inbox
    bool urgent;
    Stream *sides[SIDE_STREAMS + 1]; // opened on first use. The last is the urgent one
    Stream *owner;                   // of a side stream
};

// For back ends: a device with these parts, whose `state` is still to be set. Closes like any other.
Device *device_create(const Backend *backend, const DeviceInfo *info, const DeviceOptions *options,
                      Error *error);

END_C
