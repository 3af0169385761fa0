// The bilateral filter (Tomasi and Manduchi, 1998): a mean over the window, weighted by a Gaussian of the
// distance and a Gaussian of the difference in value over all channels.
#pragma once

#include "kernels/filters/windows.h"

// An item sums this many channels.
enum { BILATERAL_GROUP = 4 };

// Weights fall by this many halvings, to exactly 0, as their argument goes from 0 to 1.
#define WEIGHT_HALVINGS 127.0F

// 2^(-127 x) for x from 0 to 1, to within 4 parts in a million down to 2^-126. It takes half the operations
// of exp_f32: adding 1.5 x 2^23 rounds the power to an integer in the low bits, which then joins the
// exponent.
PORTABLE float window_weight(float x) {
    const float rounder = 0x1.8p23F, rounded = fmaf(x, -WEIGHT_HALVINGS, rounder);
    const float rest = fmaf(x, -WEIGHT_HALVINGS, rounder - rounded);
    const float series =
        fmaf(fmaf(fmaf(0.009582853F, rest, 0.055906425F), rest, 0.240240986F), rest, 0.693124193F);
    return f32_of_bits(bits_of_f32(fmaf(series, rest, 1)) + (bits_of_f32(rounded) << 23));
}

PORTABLE float add_falloff(float sum, float falloff, uint32_t place, uint32_t radius) {
    const float distance = (float)(int32_t)(place - radius);
    return fmaf(distance * distance, falloff, sum);
}

PORTABLE float falloff_of_row(const Windows *args, uint32_t layer, uint32_t row) {
    return add_falloff(add_falloff(0, args->layer_falloff, layer, args->radius.layers), args->row_falloff,
                       row, args->radius.rows);
}

typedef struct BilateralSums {
    float weights[FILTER_RUN], values[BILATERAL_GROUP][FILTER_RUN];
} BilateralSums;

SPECIALISED void bilateral_store(const Windows *args, const WindowRun *run, const BilateralSums *sums,
                                 uint32_t lanes, uint32_t width) {
    const uint32_t channels = args->samples.channels, first = run->group * BILATERAL_GROUP;
    UNROLL_FULLY
    for (uint32_t lane = 0; lane < lanes; lane++) {
        UNROLL_FULLY
        for (uint32_t at = 0; at < width; at++) {
            if ((int32_t)lane < run->length && first + at < channels) {
                ((float *)args->target.at)[(run->pixel + lane) * channels + first + at] =
                    settled_nan(sums->values[at][lane] / sums->weights[lane]);
            }
        }
    }
}

// What a caller knows at compile time.
typedef struct BilateralForm {
    bool has_pixels;
    uint32_t lanes, channels;
    uint32_t width; // of a group
} BilateralForm;

SPECIALISED float channel_value(const uint32_t *words, size_t lane, uint32_t channel, size_t plane,
                                bool has_pixels) {
    return has_pixels ? (float)(int32_t)(words[lane] >> 8 * channel & 0xFF)
                      : f32_of_bits(words[channel * plane + lane]);
}

SPECIALISED float channel_difference(const uint32_t *words, const uint32_t *centres, size_t lane,
                                     uint32_t channel, size_t plane, BilateralForm form) {
    return channel_value(words, lane, channel, plane, form.has_pixels) -
           channel_value(centres, lane, channel, plane, form.has_pixels);
}

SPECIALISED void bilateral_tap(const Windows *args, const WindowRun *run, const uint32_t *words,
                               float falloff, BilateralForm form, BilateralSums *sums) {
    const uint32_t *centres = args->planes.at + run->centre;
    const size_t plane = plane_size(args);
    float squares[FILTER_RUN], weights[FILTER_RUN];
    KEEP_LOOP
    for (size_t lane = 0; lane < form.lanes; lane++) {
        const float difference = channel_difference(words, centres, lane, 0, plane, form);
        squares[lane] = difference * difference;
    }
    for (uint32_t channel = 1; channel < form.channels; channel++) {
        KEEP_LOOP
        for (size_t lane = 0; lane < form.lanes; lane++) {
            const float difference = channel_difference(words, centres, lane, channel, plane, form);
            squares[lane] = fmaf(difference, difference, squares[lane]);
        }
    }
    KEEP_LOOP
    for (size_t lane = 0; lane < form.lanes; lane++) {
        weights[lane] = window_weight(min_f32(fmaf(squares[lane], args->value_falloff, falloff), 1));
        sums->weights[lane] += weights[lane];
    }
    UNROLL_FULLY
    for (uint32_t at = 0; at < form.width; at++) {
        const uint32_t channel =
            form.has_pixels ? at : min_u32(run->group * BILATERAL_GROUP + at, form.channels - 1);
        KEEP_LOOP
        for (size_t lane = 0; lane < form.lanes; lane++) {
            sums->values[at][lane] =
                fmaf(weights[lane], channel_value(words, lane, channel, plane, form.has_pixels),
                     sums->values[at][lane]);
        }
    }
}

SPECIALISED void bilateral_window(const Windows *args, const WindowRun *run, BilateralForm form) {
    BilateralSums sums = {{0}, {{0}}};
    for (uint32_t layer = 0; layer <= 2 * args->radius.layers; layer++) {
        for (uint32_t row = 0; row <= 2 * args->radius.rows; row++) {
            const uint32_t *words = window_row(args, run, layer, row);
            const float falloff = falloff_of_row(args, layer, row);
            for (uint32_t tap = 0; tap <= 2 * args->radius.columns; tap++) {
                bilateral_tap(args, run, words + tap,
                              add_falloff(falloff, args->column_falloff, tap, args->radius.columns), form,
                              &sums);
            }
        }
    }
    bilateral_store(args, run, &sums, form.lanes, form.width);
}

SPECIALISED void bilateral_lanes(const Windows *args, const WindowRun *run, uint32_t lanes) {
    const BilateralForm single = {false, lanes, 1, 1},
                        several = {false, lanes, args->samples.channels, BILATERAL_GROUP};
    if (args->samples.channels == 1) {
        bilateral_window(args, run, single);
    } else {
        bilateral_window(args, run, several);
    }
}

PORTABLE void bilateral_planes(const Windows *args, uint32_t index) {
    const WindowRun run = window_run(args, args->first + index, 0);
    bilateral_lanes(args, &run, FILTER_RUN);
}

PORTABLE void bilateral_pixels(const Windows *args, uint32_t index) {
    const WindowRun run = window_run(args, args->first + index, 0);
    const BilateralForm form = {true, FILTER_RUN, BILATERAL_GROUP, BILATERAL_GROUP};
    bilateral_window(args, &run, form);
}
