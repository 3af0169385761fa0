// The median of a window, found one bit of its key at a time: a bit is set if no more than half of the window
// lies below the key with it. That needs no sorting and no memory, and is exact for every type.
#pragma once

#include "kernels/filters/windows.h"

// Adds to `counts` the keys of one row of each lane's window that lie below its trial. `highs` and `found`
// are NULL unless this is the second word of wide keys, whose first words are settled.
SPECIALISED void count_below(const uint32_t *keys, const uint32_t *highs, const uint32_t *found,
                             const uint32_t *trials, uint32_t taps, uint32_t lanes, uint32_t *counts) {
    for (size_t tap = 0; tap < taps; tap++) {
        KEEP_LOOP
        for (size_t lane = 0; lane < lanes; lane++) {
            const uint32_t below = keys[tap + lane] < trials[lane];
            counts[lane] +=
                found ? (highs[tap + lane] < found[lane]) | ((highs[tap + lane] == found[lane]) & below)
                      : below;
        }
    }
}

SPECIALISED void select_word(const Windows *args, const WindowRun *run, uint32_t plane, const uint32_t *found,
                             uint32_t lanes, uint32_t *words) {
    const Extent radius = args->radius;
    const uint32_t taps = 2 * radius.columns + 1,
                   half = (2 * radius.layers + 1) * (2 * radius.rows + 1) * taps / 2;
    const size_t size = plane_size(args);
    for (uint32_t bit = 1U << (min_u32(args->value_bits, 32) - 1); bit > 0; bit >>= 1) {
        uint32_t trials[FILTER_RUN], counts[FILTER_RUN];
        KEEP_LOOP
        for (uint32_t lane = 0; lane < lanes; lane++) {
            counts[lane] = 0;
            trials[lane] = words[lane] | bit;
        }
        for (uint32_t layer = 0; layer <= 2 * radius.layers; layer++) {
            for (uint32_t row = 0; row <= 2 * radius.rows; row++) {
                const uint32_t *keys = window_row(args, run, layer, row) + plane * size;
                count_below(keys, found ? keys - size : NULL, found, trials, taps, lanes, counts);
            }
        }
        KEEP_LOOP
        for (uint32_t lane = 0; lane < lanes; lane++) {
            words[lane] = counts[lane] <= half ? trials[lane] : words[lane];
        }
    }
}

PORTABLE void store_key(const Windows *args, uint32_t at, uint64_t key) {
    const DType dtype = args->samples.dtype;
    const uint64_t bits = dtype == DTYPE_FLOAT32 ? bits_of_f32(f32_of_key((uint32_t)key))
                          : dtype == DTYPE_FLOAT64
                              ? bits_of_f64(double_of_key(key))
                              : key ^ (uint64_t)dtype_is_signed_integer(dtype) << (args->value_bits - 1);
    if (args->value_bits == 8) {
        args->target.at[at] = (uint8_t)bits;
    } else if (args->value_bits == 16) {
        ((uint16_t *)args->target.at)[at] = (uint16_t)bits;
    } else if (args->value_bits == 32) {
        ((uint32_t *)args->target.at)[at] = (uint32_t)bits;
    } else {
        ((uint64_t *)args->target.at)[at] = bits;
    }
}

SPECIALISED void median_lanes(const Windows *args, const WindowRun *run, uint32_t lanes) {
    const bool wide = args->value_bits == 64;
    uint32_t highs[FILTER_RUN] = {0}, lows[FILTER_RUN] = {0};
    select_word(args, run, run->group << wide, NULL, lanes, highs);
    if (wide) {
        select_word(args, run, 2 * run->group + 1, highs, lanes, lows);
    }
    for (uint32_t lane = 0; lane < lanes && (int32_t)lane < run->length; lane++) {
        store_key(args, (run->pixel + lane) * args->samples.channels + run->group,
                  wide ? (uint64_t)highs[lane] << 32 | lows[lane] : highs[lane]);
    }
}

PORTABLE void median_planes(const Windows *args, uint32_t index) {
    const WindowRun run = window_run(args, args->first + index, 0);
    median_lanes(args, &run, FILTER_RUN);
}
