// The kernels of histograms. Values are tallied in slots: one for each value of an 8- or 16-bit type, and
// otherwise one for each bin.
#pragma once

#include "kernels/arrays/elements.h"
#include "kernels/device/atomics.h"
#include "kernels/device/memory.h"
#include "kernels/maths/maths.h"

// ---- Extremes. Each finding is the maximum of a key or of its complement, so all start at 0.

enum { EXTREME_HIGHEST, EXTREME_LOWEST, EXTREME_STRAY, EXTREME_FINDINGS };
enum { EXTREME_RUN = 32 };

typedef struct ExtremeSearch {
    DeviceU8 values;
    DType dtype;
    uint32_t count;
    DeviceU64 findings;
} ExtremeSearch;

PORTABLE void find_extremes(const ExtremeSearch *args, uint32_t index) {
    const uint32_t first = index * EXTREME_RUN;
    double lowest = INFINITY, highest = -INFINITY;
    uint64_t stray = 0;
    for (uint32_t at = min_u32(first + EXTREME_RUN, args->count); at-- > first;) {
        const double value = element_load(args->values.at, args->dtype, at);
        const bool finite = fabs(value) < INFINITY;
        lowest = finite ? min_f64(value, lowest) : lowest;
        highest = finite ? max_f64(value, highest) : highest;
        stray = finite ? stray : ~(uint64_t)at;
    }
    if (lowest <= highest) {
        // Adding 0 leaves no negative zero, which would be kept or not by the order of the values.
        atomic_max_u64(&args->findings.at[EXTREME_HIGHEST], key_of_double(highest + 0.0));
        atomic_max_u64(&args->findings.at[EXTREME_LOWEST], ~key_of_double(lowest + 0.0));
    }
    if (stray) {
        atomic_max_u64(&args->findings.at[EXTREME_STRAY], stray);
    }
}

// ---- Tallies.

#define NO_SLOT UINT32_MAX

// An item tallies a run in a table of its own, where a slot has the place of its low bits if it came first.
enum { TALLY_RUN = 1 << 15, TALLY_TABLE = 4096 };

typedef struct Tallying {
    DeviceU8 values;
    DType dtype;
    uint32_t count;
    DeviceF64 edges; // none if the slots are values
    uint32_t bins;
    double bins_per_unit;
    DeviceU64 tallies;
} Tallying;

// A bin holds its lower edge, and the last its upper edge too. The guess is nearly always right.
PORTABLE uint32_t bin_of(const double *edges, uint32_t bins, double bins_per_unit, double value) {
    if (!(value >= edges[0] && value <= edges[bins])) {
        return NO_SLOT;
    }
    const uint32_t guess = (uint32_t)clamp_f64((value - edges[0]) * bins_per_unit, 0, bins - 1);
    if (value >= edges[guess] && value < edges[guess + 1]) {
        return guess;
    }
    uint32_t low = 0;
    for (uint32_t high = bins; high - low > 1;) {
        const uint32_t middle = (low + high) / 2;
        low = value >= edges[middle] ? middle : low;
        high = value >= edges[middle] ? high : middle;
    }
    return low;
}

PORTABLE uint32_t slot_of(const Tallying *args, uint32_t at) {
    return args->edges.at ? bin_of(args->edges.at, args->bins, args->bins_per_unit,
                                   element_load(args->values.at, args->dtype, at))
                          : ((const uint16_t *)args->values.at)[at];
}

PORTABLE void tally_slots(const Tallying *args, uint32_t index) {
    uint32_t slots[TALLY_TABLE], counts[TALLY_TABLE] = {0};
    for (uint32_t at = index * TALLY_RUN, end = min_u32(at + TALLY_RUN, args->count); at < end; at++) {
        const uint32_t slot = slot_of(args, at), place = slot % TALLY_TABLE;
        if (slot != NO_SLOT && (counts[place] == 0 || slots[place] == slot)) {
            slots[place] = slot;
            counts[place]++;
        } else if (slot != NO_SLOT) {
            atomic_add_u64(&args->tallies.at[slot], 1);
        }
    }
    for (uint32_t place = 0; place < TALLY_TABLE; place++) {
        if (counts[place] > 0) {
            atomic_add_u64(&args->tallies.at[slots[place]], counts[place]);
        }
    }
}

// Four tables take turns, so that equal neighbours do not wait for each other.
PORTABLE void tally_bytes(const Tallying *args, uint32_t index) {
    uint32_t counts[4][256] = {{0}};
    for (uint32_t at = index * TALLY_RUN, end = min_u32(at + TALLY_RUN, args->count); at < end; at++) {
        counts[at % 4][args->values.at[at]]++;
    }
    for (uint32_t slot = 0; slot < 256; slot++) {
        atomic_add_u64(&args->tallies.at[slot],
                       counts[0][slot] + counts[1][slot] + counts[2][slot] + counts[3][slot]);
    }
}
