// An array as kernels take it. Its values are on the device, or still in host memory, or in both places.
//
// Code that reads one does not ask which. It calls device_array_part or device_array_whole, which upload only
// what is not there yet, so a long list in host memory can pass through a small device a slice at a time.
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/device/stream.h"

BEGIN_C

typedef struct DeviceArray {
    union {
        Array host; // its data is NULL if the values are only on the device
        struct {
            DType dtype;
            uint32_t rank;
            size_t shape[ARRAY_MAX_RANK];
        };
    };
    void *values;          // in device memory, which someone else owns; or NULL
    bool given;            // false for a parameter that was left out
    const char *cache_key; // of the stored array that it comes from; or NULL
} DeviceArray;

// For example ARRAY_LAYOUT(DTYPE_FLOAT32, count, 3): an Array with no data.
#define ARRAY_LAYOUT(type, ...) \
    ((Array){.dtype = (type), .rank = COUNT_OF(((size_t[]){__VA_ARGS__})), .shape = {__VA_ARGS__}})

// The same for values in device memory: DEVICE_ARRAY(positions.at, DTYPE_FLOAT32, count, 3).
#define DEVICE_ARRAY(at, type, ...) \
    ((DeviceArray){.host = ARRAY_LAYOUT(type, __VA_ARGS__), .values = (at), .given = true})

// Nothing is uploaded yet. An array whose data is NULL gives one that is not `given`.
DeviceArray device_array_of(Array host);

// With uninitialised values in `arena`. The layout's data is ignored.
DeviceArray device_array_new(Stream *stream, Arena *arena, Array layout);

// Device memory with `count` of the flattened values, from `first` on, for kernels that read them once or
// twice. If they have to be uploaded, it is scratch memory.
const void *device_array_part(Stream *stream, const DeviceArray *array, size_t first, size_t count);

// Device memory with all the values, uploaded into `arena` if they have to be. NULL if it is not `given`.
void *device_array_whole(Stream *stream, Arena *arena, const DeviceArray *array);

// Copies the values to the host, into `pool`, unless they are there.
bool device_array_download(Stream *stream, DeviceArray *array, Pool *pool, Error *error);

// For decode: has an input arrive as another type. Values in host memory are converted now, as by
// array_convert, and any others on the device before the job's first step.
bool device_array_convert(DeviceArray *array, DType dtype, Pool *pool, Error *error);

// One of the flattened values, for an error message. It may wait for the stream.
double device_array_get(Stream *stream, const DeviceArray *array, size_t index);

// What the values of an array must be.
typedef struct ValueRules {
    DType dtype; // they are converted to this, exactly if it is an integer type
    bool finite;
    double low, high; // both included; ignored if both are 0
} ValueRules;

// Applies the rules to an array that is on the device, with the errors of array_convert, array_check_finite
// and array_check_range. Converted values go in `arena`. It waits only if a value could break a rule.
bool device_array_conform(Stream *stream, Arena *arena, DeviceArray *array, ValueRules rules, Error *error);

// The first row of an N x 3 array of float32 or float64 on the device that is all zeros, or UINT32_MAX.
uint32_t device_array_first_zero_vector(Stream *stream, const DeviceArray *vectors);

END_C
