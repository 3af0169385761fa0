// One axis of a Gaussian blur. An item makes a run of results along the axis, from a window that slides
// through its registers, so each value that it loads is used for all of them.
#pragma once

#include "kernels/filters/samples.h"

typedef struct AxisBlur {
    uint32_t first;
    DeviceU8 source;
    DType dtype;
    uint32_t length, stride; // of the axis in the source
    uint32_t start, count;   // of the results along it
    uint32_t radius;         // less than the length
    DeviceF32 weights;       // from -radius to radius
    DeviceF32 target;
} AxisBlur;

SPECIALISED void blur_run(const AxisBlur *args, uint32_t item, DType dtype) {
    const uint32_t stride = args->stride, runs = (args->count + FILTER_RUN - 1) / FILTER_RUN;
    const uint32_t inner = item % stride, along = item / stride % runs * FILTER_RUN,
                   outer = item / stride / runs;
    const uint32_t line = outer * args->length * stride + inner, taps = 2 * args->radius + 1;
    MirrorWalk walk = mirror_walk((int32_t)(args->start + along - args->radius), args->length, stride);
    float window[FILTER_RUN], sums[FILTER_RUN] = {0};
    UNROLL_FULLY
    for (uint32_t at = 0; at + 1 < FILTER_RUN; at++) {
        window[at] = sample_load(args->source.at, dtype, line + mirror_next(&walk));
    }
    for (uint32_t tap = 0; tap < taps; tap += FILTER_RUN) {
        UNROLL_FULLY
        for (uint32_t turn = 0; turn < FILTER_RUN; turn++) {
            if (tap + turn >= taps) {
                break;
            }
            const float weight = args->weights.at[tap + turn];
            window[(turn + FILTER_RUN - 1) % FILTER_RUN] =
                sample_load(args->source.at, dtype, line + mirror_next(&walk));
            UNROLL_FULLY
            for (uint32_t at = 0; at < FILTER_RUN; at++) {
                sums[at] = fmaf(weight, window[(turn + at) % FILTER_RUN], sums[at]);
            }
        }
    }
    const uint32_t result = (outer * args->count + along) * stride + inner;
    UNROLL_FULLY
    for (uint32_t at = 0; at < FILTER_RUN; at++) {
        if (along + at < args->count) {
            args->target.at[result + at * stride] = settled_nan(sums[at]);
        }
    }
}

PORTABLE void blur_axis(const AxisBlur *args, uint32_t index) {
    WITH_SUMMED_DTYPE(args->dtype, blur_run, args, args->first + index);
}
