#include "server/segments/segments.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kernels/maths/maths.h"

enum {
    MOST_SEGMENTS = 1024,
    FILES_PER_SEGMENT = 16, // of the process's limit, so that segments leave it room for connections
    DEVICE_SHARE = 4,       // segments take at most one part in so many of a device's memory
    OWNER_SHARE = 2,        // and one owner at most one part in so many of any limit
    SMALLEST_SEGMENT = 64 << 10,
};

typedef struct Entry {
    Segment segment;
    struct Entry *next;
    struct ucred owner;
    size_t charged;
    int lease;
    atomic_uint holders; // it rises only under the lock
} Entry;

struct Segments {
    const Devices *devices;
    Heap *heap;
    size_t most_bytes, most_count;
    pthread_mutex_t lock;
    Entry *entries;
};

Segments *segments_create(const Settings *settings, const Devices *devices, Heap *heap, Error *error) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    Segments *segments = malloc(sizeof *segments);
    if (!segments) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    *segments = (Segments){devices, heap, settings->segment_memory,
                           min_u64(MOST_SEGMENTS, files.rlim_cur / FILES_PER_SEGMENT),
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    return segments;
}

static bool is_owner(const Entry *entry, const struct ucred *peer) {
    return entry->owner.pid == peer->pid && entry->owner.uid == peer->uid;
}

static bool lease_has_ended(const Entry *entry) {
    return poll(&(struct pollfd){.fd = entry->lease}, 1, 0) > 0;
}

static void free_entries(Segments *segments, Entry *entries) {
    while (entries) {
        Entry *entry = entries;
        entries = entry->next;
        if (entry->segment.memory.address) {
            shared_memory_close(&entry->segment.memory);
            heap_refund(segments->heap, entry->segment.place == IN_HOST_MEMORY ? entry->charged : 0);
        }
        close(entry->lease);
        free(entry);
    }
}

void segments_destroy(Segments *segments) {
    if (segments) {
        free_entries(segments, segments->entries);
        free(segments);
    }
}

void segments_reap(Segments *segments) {
    Entry *ended = NULL;
    pthread_mutex_lock(&segments->lock);
    for (Entry **link = &segments->entries, *entry; (entry = *link);) {
        if (entry->holders == 0 && lease_has_ended(entry)) {
            *link = entry->next;
            entry->next = ended;
            ended = entry;
        } else {
            link = &entry->next;
        }
    }
    pthread_mutex_unlock(&segments->lock);
    free_entries(segments, ended);
}

json_t *segments_describe(Segments *segments) {
    json_int_t count = 0, bytes = 0;
    pthread_mutex_lock(&segments->lock);
    for (const Entry *entry = segments->entries; entry; entry = entry->next) {
        count++;
        bytes += (json_int_t)entry->charged;
    }
    pthread_mutex_unlock(&segments->lock);
    return json_pack("{sI sI}", "count", count, "bytes", bytes);
}

bool segments_find_place(const Segments *segments, const char *name, size_t length, int *place,
                         Error *error) {
    *place = IN_HOST_MEMORY;
    for (size_t device = 0; device < segments->devices->count; device++) {
        const uint8_t *uuid = device_info(segments->devices->devices[device])->uuid;
        char text[2 * UUID_BYTES + 1];
        for (size_t byte = 0; byte < UUID_BYTES; byte++) {
            snprintf(text + 2 * byte, 3, "%02x", uuid[byte]);
        }
        if (length == strlen(text) && memcmp(name, text, length) == 0) {
            *place = (int)device;
            return true;
        }
    }
    return (length == strlen("host") && memcmp(name, "host", length) == 0) ||
           FAIL(error, ERROR_INVALID,
                "a segment's memory must be host, or the UUID of one of the daemon's devices, not \"%.*s\"",
                (int)min_u64(length, 40), name);
}

// ---- Holding.

static void let_go(void *entry) {
    ((Entry *)entry)->holders--;
}

const Segment *segment_hold(SegmentUser user, const char *id, size_t length, Error *error) {
    pthread_mutex_lock(&user.segments->lock);
    Entry *entry = length == RANDOM_NAME_LENGTH ? user.segments->entries : NULL;
    while (entry && !(is_owner(entry, user.peer) && memcmp(entry->segment.id.text, id, length) == 0 &&
                      !lease_has_ended(entry))) {
        entry = entry->next;
    }
    if (entry) {
        entry->holders++;
    }
    pthread_mutex_unlock(&user.segments->lock);
    if (!entry) {
        error_set(error, ERROR_NOT_FOUND, "this process has no segment \"%.*s\"", (int)min_u64(length, 40),
                  id);
    }
    return entry && pool_defer(user.pool, let_go, entry, error) ? &entry->segment : NULL;
}

// ---- Making.

// Rounded up by at most an eighth, so that it serves again for an array of about that size. Large ones are
// whole multiples of a GPU's pages.
static size_t size_class(size_t size, int place) {
    size_t step = place == IN_HOST_MEMORY ? SMALLEST_SEGMENT : 2 << 20;
    while (step <= size / 16) {
        step *= 2;
    }
    return divide_up(max_u64(size, 1), step) * step;
}

static size_t most_bytes_in(const Segments *segments, int place) {
    return place == IN_HOST_MEMORY
               ? segments->most_bytes
               : min_u64(segments->most_bytes,
                         device_memory_limit(segments->devices->devices[place]) / DEVICE_SHARE);
}

// Lists it if there is room. Its id is not known to anyone yet, so nothing finds it before it has memory.
static bool admit(Segments *segments, Entry *added, Error *error) {
    const size_t most_bytes = most_bytes_in(segments, added->segment.place);
    size_t count = 1, own_count = 1, bytes = added->charged, own_bytes = added->charged;
    pthread_mutex_lock(&segments->lock);
    for (const Entry *entry = segments->entries; entry; entry = entry->next) {
        const size_t size = entry->segment.place == added->segment.place ? entry->charged : 0;
        count++;
        bytes += size;
        own_count += is_owner(entry, &added->owner);
        own_bytes += is_owner(entry, &added->owner) ? size : 0;
    }
    const bool fits = count <= segments->most_count && own_count <= segments->most_count / OWNER_SHARE &&
                      bytes <= most_bytes && own_bytes <= most_bytes / OWNER_SHARE;
    if (fits) {
        added->next = segments->entries;
        segments->entries = added;
    }
    pthread_mutex_unlock(&segments->lock);
    return fits ||
           FAIL(error, ERROR_BUSY,
                "no room for a segment: there would be %zu with %zu bytes, of which this process has %zu "
                "with %zu. It may have half of the limits, %zu and %zu bytes (segment-memory)",
                count, bytes, own_count, own_bytes, segments->most_count, most_bytes);
}

static void close_grant(void *untyped) {
    const SegmentGrant *grant = untyped;
    close(grant->files[0]);
    close(grant->files[1]);
}

static bool give_memory(Segments *segments, Entry *entry, int *file, Error *error) {
    const int place = entry->segment.place;
    const size_t host_bytes = place == IN_HOST_MEMORY ? entry->charged : 0;
    SharedMemory memory;
    if (!heap_charge(segments->heap, host_bytes, error)) {
        return false;
    }
    int opened;
    if (!shared_memory_open(&memory, segments->devices->devices[max_i32(place, 0)], place != IN_HOST_MEMORY,
                            entry->charged, &opened, error)) {
        heap_refund(segments->heap, host_bytes);
        return false;
    }
    entry->segment.memory = memory;
    *file = opened;
    return true;
}

// After a failure the pool closes the lease, so whatever was made is reaped like any other segment.
const SegmentGrant *segment_make(SegmentUser user, int place, size_t size, Error *error) {
    const size_t largest = most_bytes_in(user.segments, place) / OWNER_SHARE;
    if (size > largest || size_class(size, place) > largest) {
        error_set(error, ERROR_MEMORY_LIMIT,
                  "a segment of %zu bytes, once rounded up, is over the %zu that a process may have "
                  "(segment-memory)",
                  size, largest);
        return NULL;
    }
    segments_reap(user.segments);
    SegmentGrant *grant = pool_copy(user.pool, &(SegmentGrant){.files = {-1, -1}}, 1, sizeof *grant, error);
    if (!grant || !pool_defer(user.pool, close_grant, grant, error)) {
        return NULL;
    }
    int lease[2];
    Entry *entry = malloc(sizeof *entry);
    if (!entry || pipe2(lease, O_CLOEXEC) != 0) {
        error_set(error, ERROR_BUSY, "cannot make a segment: %s", strerror(errno));
        free(entry);
        return NULL;
    }
    grant->segment = &entry->segment;
    grant->files[1] = lease[0];
    *entry = (Entry){{digest_random(), .place = place},
                     .owner = *user.peer,
                     .charged = size_class(size, place),
                     .lease = lease[1],
                     .holders = 1};
    if (!admit(user.segments, entry, error)) {
        free_entries(user.segments, entry);
        return NULL;
    }
    return pool_defer(user.pool, let_go, entry, error) &&
                   give_memory(user.segments, entry, &grant->files[0], error)
               ? grant
               : NULL;
}
