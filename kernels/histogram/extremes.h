// The lowest and highest finite values of an array, found a slice at a time.
#pragma once

#include "kernels/arrays/device_array.h"

BEGIN_C

// Start with `{0}`.
typedef struct Extremes {
    size_t done;
    double lowest, highest; // infinite, the wrong way round, if no value is finite
    bool has_stray;         // a NaN or an infinity,
    size_t first_stray;     // the first of which is this one of the flattened values
} Extremes;

// Returns whether it has seen them all. It waits for the stream, and leaves any error there.
bool extremes_advance(Extremes *extremes, Stream *stream, const DeviceArray *array);

// How many values of an array a step may read once.
static inline size_t values_in_slice(const Stream *stream) {
    return (size_t)stream_slice(stream) * 32;
}

END_C
