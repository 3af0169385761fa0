// Segments are memory that the daemon shares with one client on this machine, so that arrays need not pass
// through a socket. docs/internals/segments.md gives the protocol.
//
// A segment belongs to the process that asked for it, which gets two file descriptors: the memory, and a
// lease. The lease is one end of a pipe. When that end is closed, by the client or by its death, the segment
// can no longer be named, and it is freed as soon as no request holds it.
#pragma once

#include <jansson.h>
#include <sys/socket.h>

#include "kernels/arrays/array.h"
#include "kernels/device/shared.h"
#include "server/base/digest.h"
#include "server/service/devices.h"

typedef struct Segments Segments;

// Where a segment lies: the number of a device, or this.
enum { IN_HOST_MEMORY = -1 };

typedef struct Segment {
    Digest id;
    int place;
    SharedMemory memory;
} Segment;

// A new segment, and what goes to its owner with the reply.
typedef struct SegmentGrant {
    const Segment *segment;
    int files[2]; // the memory and the lease
} SegmentGrant;

// Who asks, and the pool that holds what they are given until it is cleared.
typedef struct SegmentUser {
    Segments *segments;
    const struct ucred *peer;
    Pool *pool;
} SegmentUser;

Segments *segments_create(const Settings *settings, const Devices *devices, Heap *heap, Error *error);
void segments_destroy(Segments *segments);

// Frees those whose leases have ended. Call it a few times a second.
void segments_reap(Segments *segments);

// For /v1/status.
json_t *segments_describe(Segments *segments);

// From "host", or a device's UUID as 32 hex digits. The CPU's is all zeros.
bool segments_find_place(const Segments *segments, const char *name, size_t length, int *place, Error *error);

// ERROR_BUSY if the budget has no room for it now, and ERROR_MEMORY_LIMIT if it never will.
const SegmentGrant *segment_make(SegmentUser user, int place, size_t size, Error *error);

// ERROR_NOT_FOUND for an id that is unknown, and equally for another's.
const Segment *segment_hold(SegmentUser user, const char *id, size_t length, Error *error);

// ---- An array in a segment is named by the text "segment:ID:OFFSET:DTYPE:SHAPE".

typedef struct SegmentArray {
    const Segment *segment;
    uint8_t *values; // only for stream_copy and shared_memory_read
    Array layout;    // with no data
} SegmentArray;

bool is_segment_array(const char *text);

// Holds the segment, and checks that the array lies within it.
bool segment_array_find(SegmentUser user, const char *text, SegmentArray *array, Error *error);

const char *segment_array_name(const SegmentArray *array, Pool *pool, Error *error);
