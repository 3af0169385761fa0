#include <inttypes.h>
#include <stdlib.h>

#include "kernels/device/backend.h"

static const Backend *backend(const Stream *stream) {
    return stream->device->backend;
}

static bool goes_on(Stream *stream) {
    return !stream->error.code && stop_check(&stream->error);
}

static bool should_run(Stream *stream, size_t amount) {
    return amount > 0 && goes_on(stream);
}

static void observe(Stream *stream, const char *operation) {
    const DeviceOptions *options = &stream->device->options;
    if (options->observer) {
        options->observer(options->observer_context, stream, operation);
    }
}

static Stream *open_stream(Device *device, bool urgent, Error *error) {
    Stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    stream->device = device;
    stream->urgent = urgent;
    device->backend->open_native(stream);
    stop_reset(stream_stop(stream));
    ARENA_NEW(stream, &stream->lasting, stream->meter.spent, 1);
    DEVICE_FILL(stream, stream->meter.spent, 0, 1);
    if (!stream_ok(stream, error)) {
        stream_close(stream);
        return NULL;
    }
    return stream;
}

Stream *stream_open(Device *device, Error *error) {
    return open_stream(device, false, error);
}

Stream *stream_open_urgent(Device *device, Error *error) {
    return open_stream(device, true, error);
}

static Stream *side(Stream *stream, uint32_t index, Error *error) {
    if (!stream->sides[index] &&
        (stream->sides[index] = open_stream(stream->device, index == SIDE_STREAMS, error))) {
        stream->sides[index]->owner = stream;
    }
    return stream->sides[index];
}

Stream *stream_side(Stream *stream, uint32_t index, Error *error) {
    return side(stream, index % SIDE_STREAMS, error);
}

Stream *stream_urgent_side(Stream *stream, Error *error) {
    return side(stream, SIDE_STREAMS, error);
}

Stop *stream_stop(Stream *stream) {
    return stream->inbox ? &stream->inbox->stop : &stream->stop;
}

static void close_one(Stream *stream) {
    if (stream) {
        arena_clear(&stream->lasting);
        backend(stream)->close_native(stream);
        free(stream);
    }
}

void stream_close(Stream *stream) {
    if (stream) {
        stream_finish(stream, &(Error){0});
        for (size_t index = 0; index < COUNT_OF(stream->sides); index++) {
            close_one(stream->sides[index]);
        }
        close_one(stream);
    }
}

const DeviceInfo *stream_device_info(const Stream *stream) {
    return &stream->device->info;
}

size_t stream_memory_limit(const Stream *stream) {
    return device_memory_limit(stream->device);
}

uint32_t stream_slice(const Stream *stream) {
    return stream->device->slice;
}

bool stream_ok(const Stream *stream, Error *error) {
    if (stream->error.code) {
        *error = stream->error;
    }
    return !stream->error.code && stop_check(error);
}

bool stream_wait(Stream *stream, Error *error) {
    backend(stream)->wait(stream);
    return stream_ok(stream, error);
}

static bool finish_one(Stream *stream, Error *error) {
    stream_release(stream, (ScratchMark){0});
    const bool ok = stream_wait(stream, error);
    stream->error.code = ERROR_NONE;
    stream->meter.limit = 0;
    stream->inbox_used = 0;
    return ok;
}

bool stream_finish(Stream *stream, Error *error) {
    bool ok = true;
    for (size_t index = 0; index < COUNT_OF(stream->sides); index++) {
        ok = (!stream->sides[index] || finish_one(stream->sides[index], error)) && ok;
    }
    return finish_one(stream, error) && ok;
}

void stream_upload(Stream *stream, void *target, const void *host, size_t bytes) {
    if (should_run(stream, bytes)) {
        backend(stream)->upload(stream, target, host, bytes);
        observe(stream, "upload");
    }
}

const void *stream_lend(Stream *stream, const void *host, size_t bytes) {
    if (stream->inbox && bytes > 0 && bytes <= INBOX_BYTES - stream->inbox_used) {
        uint8_t *place = stream->inbox->lent + stream->inbox_used;
        stream->inbox_used += divide_up(bytes, 64) * 64;
        return memcpy(place, host, bytes);
    }
    void *copy = stream_allocate(stream, stream_scratch(stream), bytes, 1);
    stream_upload(stream, copy, host, bytes);
    return copy;
}

void stream_download(Stream *stream, void *host, const void *source, size_t bytes) {
    if (should_run(stream, bytes)) {
        backend(stream)->download(stream, host, source, bytes);
        observe(stream, "download");
    }
    if (bytes > 0 && !goes_on(stream)) {
        memset(host, 0, bytes);
    }
}

void stream_copy(Stream *stream, void *target, const void *source, size_t bytes) {
    if (should_run(stream, bytes)) {
        backend(stream)->copy(stream, target, source, bytes);
        observe(stream, "copy");
    }
}

void stream_fill(Stream *stream, void *target, uint8_t byte, size_t bytes) {
    if (should_run(stream, bytes)) {
        backend(stream)->fill(stream, target, byte, bytes);
        observe(stream, "fill");
    }
}

uint32_t stream_read_u32(Stream *stream, DeviceU32 values, size_t index) {
    uint32_t value = 0;
    DOWNLOAD(stream, &value, DEVICE_OFFSET(values, index), 1);
    return value;
}

uint64_t stream_read_u64(Stream *stream, DeviceU64 values, size_t index) {
    uint64_t value = 0;
    DOWNLOAD(stream, &value, DEVICE_OFFSET(values, index), 1);
    return value;
}

void stream_run(Stream *stream, const Kernel *kernel, uint32_t count, const void *args) {
    if (should_run(stream, count)) {
        (stream->owner ? stream->owner : stream)->spent_is_known = false;
        backend(stream)->run(stream, kernel, count, args);
        observe(stream, kernel->name);
    }
}

static void sort(Stream *stream, SortTask task) {
    if (should_run(stream, task.count)) {
        const ScratchMark mark = stream_mark(stream);
        task.bits = max_u32(1, min_u32(task.bits, task.wide ? 64 : 32));
        backend(stream)->sort(stream, &task);
        stream_release(stream, mark);
        observe(stream, "sort");
    }
}

void stream_sort_u32(Stream *stream, DeviceU32 keys, DeviceU32 values, DeviceU32 sorted_keys,
                     DeviceU32 sorted_values, uint32_t count, uint32_t bits) {
    sort(stream,
         (SortTask){keys.at, sorted_keys.at, values.at, sorted_values.at, count, bits, .wide = false});
}

void stream_sort_u64(Stream *stream, DeviceU64 keys, DeviceU32 values, DeviceU64 sorted_keys,
                     DeviceU32 sorted_values, uint32_t count, uint32_t bits) {
    sort(stream, (SortTask){keys.at, sorted_keys.at, values.at, sorted_values.at, count, bits, .wide = true});
}

static void scan(Stream *stream, ScanTask task) {
    stream_fill(stream, task.offsets, 0, task.wide ? sizeof(uint64_t) : sizeof(uint32_t));
    if (should_run(stream, task.count)) {
        const ScratchMark mark = stream_mark(stream);
        backend(stream)->scan(stream, &task);
        stream_release(stream, mark);
        observe(stream, "scan");
    }
}

void stream_scan_u32(Stream *stream, DeviceU32 counts, DeviceU32 offsets, uint32_t count) {
    scan(stream, (ScanTask){counts.at, offsets.at, count, .wide = false});
}

void stream_scan_u64(Stream *stream, DeviceU32 counts, DeviceU64 offsets, uint32_t count) {
    scan(stream, (ScanTask){counts.at, offsets.at, count, .wide = true});
}

WorkMeter stream_work_meter(Stream *stream, uint64_t limit) {
    if (stream->meter.limit == 0 && !(stream->spent_is_known && stream->spent == 0)) {
        DEVICE_FILL(stream, stream->meter.spent, 0, 1);
        stream->spent_is_known = false;
    }
    stream->meter.limit = min_u64(max_u64(limit, 1), WORK_STOPPED - 1);
    stream->meter.stop_asked = &stream_stop(stream)->asked;
    return stream->meter;
}

bool stream_check_work(Stream *stream, Error *error) {
    if (stream->meter.limit == 0) {
        return stream_wait(stream, error);
    }
    const uint64_t spent =
        stream->spent_is_known ? stream->spent : stream_read_u64(stream, stream->meter.spent, 0);
    if (goes_on(stream) && spent > stream->meter.limit) {
        return FAIL(
            error, ERROR_WORK_LIMIT,
            "the input is degenerate: so much of it coincides that one slice of the job looked at more "
            "than %" PRIu64 " candidates (max-work)",
            stream->meter.limit);
    }
    return stream_wait(stream, error);
}
