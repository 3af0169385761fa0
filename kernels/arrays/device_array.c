#include "kernels/arrays/device_array.h"

#include "kernels/arrays/list.h"

_Static_assert(offsetof(DeviceArray, shape) == offsetof(DeviceArray, host.shape), "the two views must agree");

enum { MOST_IN_A_LAUNCH = 1 << 30 };

DeviceArray device_array_of(Array host) {
    return (DeviceArray){.host = host, .given = host.data != NULL};
}

DeviceArray device_array_new(Stream *stream, Arena *arena, Array layout) {
    layout.data = NULL;
    return (DeviceArray){.host = layout,
                         .values =
                             stream_allocate(stream, arena, array_count(&layout), dtype_size(layout.dtype)),
                         .given = true};
}

const void *device_array_part(Stream *stream, const DeviceArray *array, size_t first, size_t count) {
    const size_t size = dtype_size(array->dtype);
    if (!array->values && array->host.data) {
        return stream_lend(stream, (const uint8_t *)array->host.data + first * size, count * size);
    }
    return array->values ? (const uint8_t *)array->values + first * size : NULL;
}

void *device_array_whole(Stream *stream, Arena *arena, const DeviceArray *array) {
    if (array->values || !array->host.data) {
        return array->values;
    }
    void *values = device_array_new(stream, arena, array->host).values;
    stream_upload(stream, values, array->host.data, array_bytes(&array->host));
    return values;
}

bool device_array_download(Stream *stream, DeviceArray *array, Pool *pool, Error *error) {
    if (array->host.data) {
        return true;
    }
    void *data = pool_alloc(pool, array_count(&array->host), dtype_size(array->dtype), error);
    if (data) {
        stream_download(stream, data, array->values, array_bytes(&array->host));
        array->host.data = data;
    }
    return data && stream_ok(stream, error);
}

bool device_array_convert(DeviceArray *array, DType dtype, Pool *pool, Error *error) {
    if (array->host.data) {
        return array_convert(&array->host, dtype, pool, error);
    }
    array->dtype = dtype;
    return true;
}

double device_array_get(Stream *stream, const DeviceArray *array, size_t index) {
    if (array->host.data) {
        return array_get(&array->host, index);
    }
    const size_t size = dtype_size(array->dtype);
    union {
        double widest;
        uint8_t bytes[sizeof(double)];
    } value = {0};
    stream_download(stream, value.bytes, (const uint8_t *)array->values + index * size, size);
    return element_load(&value, array->dtype, 0);
}

// ---- Checking values.

static bool report_faults(Stream *stream, const DeviceArray *given, const DeviceArray *converted,
                          const Conforming *args, Error *error) {
    uint64_t faults[VALUE_FAULTS];
    DOWNLOAD(stream, faults, args->faults, VALUE_FAULTS);
    if (!stream_ok(stream, error)) {
        return false;
    }
    const uint64_t not_whole = faults[VALUE_NOT_WHOLE], not_finite = faults[VALUE_NOT_FINITE],
                   outside = faults[VALUE_OUT_OF_RANGE];
    if (not_whole != UINT64_MAX) {
        return array_refuse_fraction(&given->host, not_whole, device_array_get(stream, given, not_whole),
                                     converted->dtype, error);
    }
    if (not_finite != UINT64_MAX) {
        return array_refuse_infinite(&given->host, not_finite,
                                     device_array_get(stream, converted, not_finite), error);
    }
    return outside == UINT64_MAX ||
           array_refuse_outside(&given->host, outside, device_array_get(stream, converted, outside),
                                args->low, args->high, error);
}

bool device_array_conform(Stream *stream, Arena *arena, DeviceArray *array, ValueRules rules, Error *error) {
    const DeviceArray given = *array;
    const bool converts = rules.dtype != given.dtype, ranged = rules.low != 0 || rules.high != 0;
    const bool may_fail =
        ranged || (rules.finite && given.dtype >= DTYPE_FLOAT32) || (converts && rules.dtype < DTYPE_FLOAT32);
    Conforming args = {.source = {given.values},
                       .source_type = given.dtype,
                       .target_type = rules.dtype,
                       .finite = rules.finite,
                       .low = ranged ? rules.low : -INFINITY,
                       .high = ranged ? rules.high : INFINITY};
    if (converts) {
        array->dtype = rules.dtype;
        *array = device_array_new(stream, arena, array->host);
        args.target.at = array->values;
    }
    if (may_fail) {
        SCRATCH_NEW(stream, args.faults, VALUE_FAULTS);
        DEVICE_FILL(stream, args.faults, 0xFF, VALUE_FAULTS);
    }
    const size_t count = converts || may_fail ? array_count(&given.host) : 0;
    for (; args.first < count; args.first += MOST_IN_A_LAUNCH) {
        launch_conform_values(stream, (uint32_t)min_u64(count - args.first, MOST_IN_A_LAUNCH), &args);
    }
    return may_fail ? report_faults(stream, &given, array, &args, error) : stream_ok(stream, error);
}

uint32_t device_array_first_zero_vector(Stream *stream, const DeviceArray *vectors) {
    ZeroSearch search = {.vectors = {vectors->values}, .dtype = vectors->dtype};
    SCRATCH_NEW(stream, search.first_zero, 1);
    DEVICE_FILL(stream, search.first_zero, 0xFF, 1);
    launch_find_zero_vectors(stream, (uint32_t)vectors->shape[0], &search);
    return stream_read_u32(stream, search.first_zero, 0);
}
