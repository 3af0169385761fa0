// What the bilateral and median filters share. A band is first copied, with a mirrored margin, into planes of
// 32-bit words. Their inner loops then know neither types nor edges, and a run of results lies side by side,
// for a CPU's vector lanes or a GPU's threads.
#pragma once

#include "kernels/filters/samples.h"

typedef enum PlaneForm {
    PLANES_OF_FLOATS, // one for each channel
    PLANE_OF_PIXELS,  // of 3 or 4 bytes
    PLANES_OF_KEYS, // that sort as the values do; two for each channel of a 64-bit type, the high words first
} PlaneForm;

typedef struct Extent {
    uint32_t layers, rows, columns;
} Extent;

typedef struct Windows {
    uint32_t first;
    Samples samples;
    LayerBand band;
    Extent radius;
    uint32_t value_bits; // of the samples' type
    PlaneForm form;
    DeviceU32 planes;
    Extent padded; // of a plane; its rows have room for whole runs
    DeviceU8 target;
    // Bilateral: a weight is window_weight of the sum of these times the squares of the differences.
    float layer_falloff, row_falloff, column_falloff, value_falloff;
} Windows;

PORTABLE uint32_t plane_size(const Windows *args) {
    return args->padded.layers * args->padded.rows * args->padded.columns;
}

PORTABLE bool dtype_is_signed_integer(DType dtype) {
    return dtype == DTYPE_INT8 || dtype == DTYPE_INT16 || dtype == DTYPE_INT32 || dtype == DTYPE_INT64;
}

// Every NaN becomes the same one, which sorts above infinity.
PORTABLE uint64_t sample_key(const Windows *args, uint32_t at) {
    const uint8_t *values = args->samples.values.at;
    const DType dtype = args->samples.dtype;
    if (dtype == DTYPE_FLOAT32) {
        return key_of_f32(settled_nan(((const float *)values)[at]));
    }
    if (dtype == DTYPE_FLOAT64) {
        const double value = ((const double *)values)[at];
        return isnan(value) ? 0xFFF8ULL << 48 : key_of_double(value);
    }
    const uint64_t bits = args->value_bits == 8    ? values[at]
                          : args->value_bits == 16 ? ((const uint16_t *)values)[at]
                          : args->value_bits == 32 ? ((const uint32_t *)values)[at]
                                                   : ((const uint64_t *)values)[at];
    return bits ^ (uint64_t)dtype_is_signed_integer(dtype) << (args->value_bits - 1);
}

PORTABLE uint32_t plane_word(const Windows *args, uint32_t plane, uint32_t pixel) {
    const Samples *samples = &args->samples;
    const uint32_t at = pixel * samples->channels;
    if (args->form == PLANES_OF_FLOATS) {
        return bits_of_f32(sample_load(samples->values.at, samples->dtype, at + plane));
    }
    if (args->form == PLANE_OF_PIXELS) {
        const uint8_t *bytes = samples->values.at + at;
        return samples->channels == 4 ? *(const uint32_t *)bytes
                                      : bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16;
    }
    return (uint32_t)(args->value_bits == 64 ? sample_key(args, at + plane / 2) >> (plane % 2 ? 0 : 32)
                                             : sample_key(args, at + plane));
}

PORTABLE uint32_t pad_items_in_line(const Windows *args) {
    return (args->padded.columns + FILTER_RUN - 1) / FILTER_RUN;
}

// Finding a line costs more than copying a word, so an item copies several. They are spread along the line,
// so that neighbouring items copy neighbouring words, and all are read first, so that the loads overlap.
PORTABLE void pad_band(const Windows *args, uint32_t index) {
    const Samples *samples = &args->samples;
    const Extent padded = args->padded, radius = args->radius;
    const uint32_t item = args->first + index, stride = pad_items_in_line(args);
    const uint32_t line = item / stride, sheet = line / padded.rows;
    const uint32_t layer =
        mirrored((int64_t)args->band.start + sheet % padded.layers - radius.layers, samples->layers);
    const uint32_t row = mirrored((int64_t)(line % padded.rows) - radius.rows, samples->rows);
    const uint32_t first_pixel = (layer * samples->rows + row) * samples->columns;
    uint32_t words[FILTER_RUN];
    UNROLL_FULLY
    for (uint32_t at = 0; at < FILTER_RUN; at++) {
        const uint32_t place = item % stride + at * stride;
        words[at] = plane_word(args, sheet / padded.layers,
                               first_pixel + mirrored((int64_t)place - radius.columns, samples->columns));
    }
    UNROLL_FULLY
    for (uint32_t at = 0; at < FILTER_RUN; at++) {
        const uint32_t place = item % stride + at * stride;
        if (place < padded.columns) {
            args->planes.at[line * padded.columns + place] = words[at];
        }
    }
}

// Items are numbered by runs of a row, then rows, then layers, and last by channels or groups of them.
typedef struct WindowRun {
    uint32_t group;
    uint32_t corner, centre; // of the first window, in a plane
    uint32_t pixel;          // of the first result, in the band
    int32_t length;          // how much of the row is left from there
} WindowRun;

PORTABLE WindowRun window_run(const Windows *args, uint32_t item, uint32_t first_lane) {
    const Samples *samples = &args->samples;
    const Extent padded = args->padded, radius = args->radius;
    const uint32_t runs = (samples->columns + FILTER_RUN - 1) / FILTER_RUN,
                   column = item % runs * FILTER_RUN + first_lane;
    const uint32_t row = item / runs % samples->rows, sheet = item / runs / samples->rows,
                   layer = sheet % args->band.layers;
    const uint32_t corner = (layer * padded.rows + row) * padded.columns + column;
    const WindowRun run = {
        sheet / args->band.layers, corner,
        corner + (radius.layers * padded.rows + radius.rows) * padded.columns + radius.columns,
        (layer * samples->rows + row) * samples->columns + column, (int32_t)(samples->columns - column)};
    return run;
}

// Where a row of the first window starts.
PORTABLE const uint32_t *window_row(const Windows *args, const WindowRun *run, uint32_t layer, uint32_t row) {
    return args->planes.at + (run->corner + (layer * args->padded.rows + row) * args->padded.columns);
}
