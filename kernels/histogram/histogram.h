// A histogram of equal bins, with the counts and the edges that NumPy 2 gives.
//
// An 8- or 16-bit array is read once, and its tally of each value is sorted into the bins on the host. Any
// other is read once more beforehand if no range is given.
#pragma once

#include "kernels/histogram/extremes.h"

BEGIN_C

typedef struct Histogram {
    const DeviceArray *array;
    uint32_t bins;
    double range[2]; // NaN for the array's own

    double *edges;    // bins + 1
    uint64_t *counts; // bins
    bool done;

    bool has_edges;
    Extremes extremes;
    size_t tallied;
    DeviceF64 device_edges;
    DeviceU64 tallies;
} Histogram;

// With the first three members set, and the others zero. It needs only the array's type and shape.
bool histogram_prepare(Histogram *histogram, Pool *pool, Error *error);

size_t histogram_estimate(const Histogram *histogram);

// Does a slice of the work. What lasts goes in `arena`, and `pool` is for passing host memory.
bool histogram_advance(Histogram *histogram, Stream *stream, Arena *arena, Pool *pool, Error *error);

double histogram_progress(const Histogram *histogram);

END_C
