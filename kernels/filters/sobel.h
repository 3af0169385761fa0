// The length of Sobel's gradient. An item makes one place's results in several layers, so that neighbouring
// items read neighbouring values. Differences are taken before they are smoothed, which keeps small slopes on
// large values.
#pragma once

#include "kernels/filters/samples.h"

enum { SOBEL_VOLUME_RUN = 4 };

typedef struct Sobel {
    uint32_t first;
    Samples samples;
    LayerBand band;
    DeviceF32 target;
} Sobel;

// Sets the offsets of the samples before, at and after `place`, on an axis that spans `extent` values.
PORTABLE void sobel_neighbours(uint32_t place, uint32_t stride, uint32_t extent, uint32_t offsets[3]) {
    const uint32_t step = extent > stride ? stride : 0;
    offsets[0] = place < stride ? step : 0 - step;
    offsets[1] = 0;
    offsets[2] = extent - place > stride ? step : 0 - step;
}

// Within a 3 x 3 patch of `values` around `centre`: the difference along one stride, smoothed along the
// other.
SPECIALISED float sobel_slope(const float *values, uint32_t centre, uint32_t along, uint32_t across) {
    const float before = values[centre - across + along] - values[centre - across - along];
    const float after = values[centre + across + along] - values[centre + across - along];
    return fmaf(2, values[centre + along] - values[centre - along], before + after);
}

// The same within 3 x 3 x 3, smoothed along a third stride too.
SPECIALISED float sobel_deep_slope(const float *values, uint32_t centre, uint32_t along, uint32_t across,
                                   uint32_t third) {
    return fmaf(2, sobel_slope(values, centre, along, across),
                sobel_slope(values, centre - third, along, across) +
                    sobel_slope(values, centre + third, along, across));
}

// Of floats, whose squares may not fit. The centre has no weight, but a NaN shows there as it does elsewhere.
PORTABLE float sobel_length(float x, float y, float z, float centre) {
    const float size = fabsf(x) + fabsf(y) + fabsf(z);
    const float scale = size > 0x1p50F ? 0x1p-80F : size < 0x1p-50F ? 0x1p80F : 1;
    const float back = size > 0x1p50F ? 0x1p80F : size < 0x1p-50F ? 0x1p-80F : 1;
    x *= scale;
    y *= scale;
    z *= scale;
    return settled_nan(back * sqrtf(fmaf(x, x, fmaf(y, y, fmaf(0, centre, z * z)))));
}

SPECIALISED void sobel_run(const Sobel *args, uint32_t item, bool is_volume, DType dtype) {
    const Samples *samples = &args->samples;
    const uint32_t run = is_volume ? (uint32_t)SOBEL_VOLUME_RUN : (uint32_t)FILTER_RUN,
                   patch = is_volume ? 9 : 3;
    const uint32_t row_size = samples->columns * samples->channels, layer_size = samples->rows * row_size;
    const uint32_t place = item % layer_size, layer = item / layer_size * run;
    uint32_t columns[3], rows[3];
    sobel_neighbours(is_volume ? place % row_size : place, samples->channels, row_size, columns);
    sobel_neighbours(place, row_size, layer_size, rows);

    float values[(SOBEL_VOLUME_RUN + 2) * 9];
    MirrorWalk walk = mirror_walk((int32_t)(args->band.start + layer) - 1, samples->layers, layer_size);
    UNROLL_FULLY
    for (uint32_t depth = 0; depth < run + 2; depth++) {
        const uint32_t middle = place + mirror_next(&walk);
        UNROLL_FULLY
        for (uint32_t at = 0; at < patch; at++) {
            values[depth * patch + at] = sample_load(
                samples->values.at, dtype, middle + columns[at % 3] + (is_volume ? rows[at / 3] : 0));
        }
    }
    UNROLL_FULLY
    for (uint32_t depth = 0; depth < run; depth++) {
        const uint32_t centre = (depth + 1) * patch + patch / 2;
        const float x =
            is_volume ? sobel_deep_slope(values, centre, 1, 3, 9) : sobel_slope(values, centre, 1, 3);
        const float y =
            is_volume ? sobel_deep_slope(values, centre, 3, 1, 9) : sobel_slope(values, centre, 3, 1);
        const float z = is_volume ? sobel_deep_slope(values, centre, 9, 1, 3) : 0;
        if (layer + depth < args->band.layers) {
            args->target.at[(layer + depth) * layer_size + place] =
                dtype == DTYPE_FLOAT32 ? sobel_length(x, y, z, values[centre])
                                       : sqrtf(fmaf(x, x, fmaf(y, y, z * z)));
        }
    }
}

PORTABLE void sobel_image(const Sobel *args, uint32_t index) {
    WITH_SUMMED_DTYPE(args->samples.dtype, sobel_run, args, args->first + index, false);
}

PORTABLE void sobel_volume(const Sobel *args, uint32_t index) {
    WITH_SUMMED_DTYPE(args->samples.dtype, sobel_run, args, args->first + index, true);
}
