// Gaussian, Sobel, bilateral and median filters of images and volumes, whose edges are mirrored.
//
// The result comes a band of layers at a time, so the memory besides the input does not grow with their
// number. Prepare, start, and advance until the last band has come. A Filter points into itself, so once
// started it must stay where it is.
#pragma once

#include "kernels/arrays/device_array.h"
#include "kernels/filters/gaussian.h"
#include "kernels/filters/sobel.h"
#include "kernels/filters/windows.h"

BEGIN_C

typedef enum FilterKind { FILTER_GAUSSIAN, FILTER_SOBEL, FILTER_BILATERAL, FILTER_MEDIAN } FilterKind;

enum { FILTER_AXES = 3 };

typedef struct FilterSpec {
    // Not empty, with under 2^31 values, and of the type that filter_input_dtype gives. An axis after its two
    // or three axes in space holds the channels.
    const DeviceArray *array;
    bool is_volume;
    FilterKind kind;
    // By the array's axes.
    double sigma[FILTER_AXES];    // gaussian and bilateral
    uint32_t radius[FILTER_AXES]; // bilateral and median
    double sigma_value;           // bilateral
} FilterSpec;

// A kernel over `count` items. Its arguments start with the first item of a launch.
typedef struct FilterPass {
    const Kernel *kernel;
    uint32_t *args;
    uint32_t count;
    uint64_t cost;
} FilterPass;

typedef struct Filter {
    FilterSpec spec;
    Samples samples;
    DType dtype; // of the result
    LayerBand band;
    const void *results; // of the band, on the device, once advance has said that it is whole

    uint32_t band_layers; // of all but the last
    DeviceU8 buffers[2];
    AxisBlur blurs[FILTER_AXES];
    const float *weights[FILTER_AXES];
    Sobel sobel;
    Windows windows;
    FilterPass passes[FILTER_AXES];
    uint32_t pass_count, pass, done_in_pass;
} Filter;

DType filter_input_dtype(FilterKind kind, DType given);

// It needs only the array's type and shape. The weights go in `pool`.
bool filter_prepare(Filter *filter, const FilterSpec *spec, Pool *pool, Error *error);

// The device memory for the smallest band.
size_t filter_estimate(const Filter *filter);

void filter_start(Filter *filter, Stream *stream, Arena *arena);

// Does a slice of the work, and returns whether that completed a band. It leaves any error in the stream.
bool filter_advance(Filter *filter, Stream *stream);

double filter_progress(const Filter *filter);

static inline uint32_t filter_band_values(const Filter *filter) {
    return filter->band.layers * filter->samples.rows * filter->samples.columns * filter->samples.channels;
}

static inline bool filter_is_at_last_band(const Filter *filter) {
    return filter->band.start + filter->band.layers == filter->samples.layers;
}

END_C
