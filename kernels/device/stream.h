// A stream runs operations on a device, in order. One thread uses it at a time.
//
// Errors stick, as on a stdio FILE: after one, operations do nothing, allocations give NULL and downloads
// give zeros. So a sequence of passes is written straight down and checked once, by stream_wait, or by
// stream_ok after a download and before a decision that rests on it.
//
// A stop that the thread heeds (kernels/base/stop.h) is such an error. It is noticed before each operation,
// after each wait, between a CPU kernel's ranges of indices, and within any kernel that charges the meter.
#pragma once

#include "kernels/base/stop.h"
#include "kernels/device/device.h"
#include "kernels/device/memory.h"
#include "kernels/device/work.h"

BEGIN_C

typedef struct Kernel Kernel;

Stream *stream_open(Device *device, Error *error);
void stream_close(Stream *stream);

// A stream whose kernels go before others' on a GPU, for short jobs.
Stream *stream_open_urgent(Device *device, Error *error);

// The Stop for the stream's thread to heed: it lies where the stream's kernels can see it.
Stop *stream_stop(Stream *stream);

const DeviceInfo *stream_device_info(const Stream *stream);
size_t stream_memory_limit(const Stream *stream);

// How many items that each cost about a ray keep the device busy for some milliseconds: the size of a job's
// slice. It is smaller when device memory is small. Results must not depend on it.
uint32_t stream_slice(const Stream *stream);

// False, with the first error, if an operation has failed so far.
bool stream_ok(const Stream *stream, Error *error);

// As stream_ok, once all that was queued has run.
bool stream_wait(Stream *stream, Error *error);

// Waits, frees all scratch memory, and starts afresh: no error, no work spent. Returns as stream_wait.
bool stream_finish(Stream *stream, Error *error);

// ---- Memory. It comes uninitialised, and aligned to at least 64 bytes.

// An arena owns device memory and frees it together. Start one with `{0}`; it may be moved by assignment.
typedef struct Arena {
    Device *device;
    size_t bytes;
    struct ArenaBlock *blocks;
} Arena;

// From any thread, once no queued operation uses its memory.
void arena_clear(Arena *arena);

// The stream's own arena, for what need not outlast stream_finish.
Arena *stream_scratch(Stream *stream);

// Frees the scratch memory taken since the mark. Queued operations may still be using it.
typedef struct ScratchMark {
    const struct ArenaBlock *newest;
} ScratchMark;
ScratchMark stream_mark(const Stream *stream);
void stream_release(Stream *stream, ScratchMark mark);

// The same for any arena, whose memory no other stream is still using.
ScratchMark arena_mark(const Arena *arena);
void arena_release(Stream *stream, Arena *arena, ScratchMark mark);

void *stream_allocate(Stream *stream, Arena *arena, size_t count, size_t size);
#define ARENA_NEW(stream, arena, pointer, count) \
    ((pointer).at = (__typeof__((pointer).at))stream_allocate(stream, arena, count, sizeof *(pointer).at))
#define SCRATCH_NEW(stream, pointer, count) ARENA_NEW(stream, stream_scratch(stream), pointer, count)

// The device pointer `count` elements further on.
#define DEVICE_OFFSET(pointer, count) ((__typeof__(pointer)){(pointer).at ? (pointer).at + (count) : NULL})

// ---- Copies, counted in elements by the macros and in bytes by the functions.

// The host's bytes may be reused on return.
void stream_upload(Stream *stream, void *target, const void *host, size_t bytes);
#define UPLOAD(stream, pointer, host, count) \
    stream_upload(stream, (pointer).at, host, (size_t)(count) * sizeof *(pointer).at)

// Into new memory. It leaves the pointer as it is when `host` is NULL.
#define UPLOAD_NEW(stream, arena, pointer, host, count) \
    ((host) ? ARENA_NEW(stream, arena, pointer, count), UPLOAD(stream, pointer, host, count) : (void)0)

// Into scratch memory that kernels only read, and only once or twice: a few bytes are then not copied, but
// fetched.
const void *stream_lend(Stream *stream, const void *host, size_t bytes);
#define LEND(stream, pointer, host, count) \
    ((pointer).at =                        \
         (__typeof__((pointer).at))stream_lend(stream, host, (size_t)(count) * sizeof *(pointer).at))

// Waits: the bytes are there on return.
void stream_download(Stream *stream, void *host, const void *source, size_t bytes);
#define DOWNLOAD(stream, host, pointer, count) \
    stream_download(stream, host, (pointer).at, (size_t)(count) * sizeof *(pointer).at)

// The two ranges do not overlap.
void stream_copy(Stream *stream, void *target, const void *source, size_t bytes);
#define DEVICE_COPY(stream, target, source, count) \
    stream_copy(stream, (target).at, (source).at, (size_t)(count) * sizeof *(target).at)

void stream_fill(Stream *stream, void *target, uint8_t byte, size_t bytes);
#define DEVICE_FILL(stream, pointer, byte, count) \
    stream_fill(stream, (pointer).at, byte, (size_t)(count) * sizeof *(pointer).at)

// Downloads one element.
uint32_t stream_read_u32(Stream *stream, DeviceU32 values, size_t index);
uint64_t stream_read_u64(Stream *stream, DeviceU64 values, size_t index);

// ---- Computing.

// Runs the kernel for each index below `count`, in no order. Use the typed launch_ functions of kernel.h.
void stream_run(Stream *stream, const Kernel *kernel, uint32_t count, const void *args);

// Stable sorts by the low `bits` bits of the keys, into other arrays. Values whose `at` is NULL are left out.
void stream_sort_u32(Stream *stream, DeviceU32 keys, DeviceU32 values, DeviceU32 sorted_keys,
                     DeviceU32 sorted_values, uint32_t count, uint32_t bits);
void stream_sort_u64(Stream *stream, DeviceU64 keys, DeviceU32 values, DeviceU64 sorted_keys,
                     DeviceU32 sorted_values, uint32_t count, uint32_t bits);
#define NO_VALUES ((DeviceU32){NULL})

// Writes count + 1 offsets into another array: each is the sum of the counts before it, the last the total.
void stream_scan_u32(Stream *stream, DeviceU32 counts, DeviceU32 offsets, uint32_t count);
void stream_scan_u64(Stream *stream, DeviceU32 counts, DeviceU64 offsets, uint32_t count);

// The meter for kernels' arguments. What they spend adds up until stream_finish.
WorkMeter stream_work_meter(Stream *stream, uint64_t limit);

// As stream_wait, and ERROR_WORK_LIMIT if kernels gave up. Ask before trusting what they wrote.
bool stream_check_work(Stream *stream, Error *error);

END_C
