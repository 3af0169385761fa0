// These kernels encode segments as deflate symbols. Three passes share one loop over a segment: the first
// counts the symbols, the second measures each segment's length in bits, and the third writes the bits.
//
// A match covers whole pixels and stays within one row. A run of equal residuals is encoded by the segment in
// which it starts, even if it extends into later segments, so a flat background compresses as well as deflate
// allows.
#pragma once

#include "kernels/deflate/rows.h"
#include "kernels/deflate/symbols.h"
#include "kernels/device/atomics.h"

DEVICE_POINTER(DeviceCodes, HuffmanCode);

// Echoes pay where a pixel's channels say the same thing, as in a grey picture, and cost bytes elsewhere.
typedef enum Plan { PLAN_RUNS, PLAN_ECHOES, PLAN_COUNT } Plan;

typedef enum CoderPass { COUNTING, MEASURING, WRITING } CoderPass;

typedef struct Coder {
    CoderPass pass;
    const HuffmanCode *codes;
    uint32_t *target; // the counts, or the next word to write
    uint64_t pending;
    uint32_t bit_count; // pending, or in all when measuring
    bool owns_word;     // the first word is shared with the segments before
} Coder;

// Inlined whatever its size, so that each pass keeps only its own branches.
#ifdef __CUDACC__
#define CODER_STEP PORTABLE
#else
#define CODER_STEP PORTABLE __attribute__((always_inline))
#endif

CODER_STEP void put_symbol(Coder *coder, uint32_t symbol, uint32_t extra, uint32_t extra_count) {
    if (coder->pass == COUNTING) {
        atomic_add_u32(&coder->target[symbol], 1);
        return;
    }
    const HuffmanCode code = coder->codes[symbol];
    if (coder->pass == WRITING) {
        coder->pending |= (uint64_t)(code.bits | extra << code.length) << coder->bit_count;
    }
    coder->bit_count += code.length + extra_count;
    if (coder->pass == WRITING && coder->bit_count >= 32) {
        if (coder->owns_word) {
            *coder->target = (uint32_t)coder->pending;
        } else {
            atomic_or_u32(coder->target, (uint32_t)coder->pending);
        }
        coder->target++;
        coder->pending >>= 32;
        coder->bit_count -= 32;
        coder->owns_word = true;
    }
}

CODER_STEP void put_value(Coder *coder, uint32_t first_symbol, uint32_t value, uint32_t precision) {
    const uint32_t extra = extra_bit_count(value, precision);
    put_symbol(coder, first_symbol + (extra << precision) + (value >> extra), value & ((1U << extra) - 1),
               extra);
}

// Both in bytes. The length is at least SHORTEST_MATCH.
CODER_STEP void put_match(Coder *coder, uint32_t length, uint32_t distance) {
    while (length > 0) {
        const uint32_t piece =
            length <= LONGEST_MATCH ? length : min_u32(LONGEST_MATCH, length - SHORTEST_MATCH);
        if (piece == LONGEST_MATCH) {
            put_symbol(coder, LONGEST_LENGTH, 0, 0);
        } else {
            put_value(coder, FIRST_LENGTH, piece - SHORTEST_MATCH, LENGTH_PRECISION);
        }
        put_value(coder, FIRST_DISTANCE, distance - 1, DISTANCE_PRECISION);
        length -= piece;
    }
}

PORTABLE uint32_t trailing_ones(uint32_t bits) {
    return count_ones(bits & ~(bits + 1));
}

// How many pixels repeat from pixel `at` of a segment on. `following` more segments are in its row.
PORTABLE uint32_t run_length(const uint32_t *repeats, uint32_t at, uint32_t following) {
    uint32_t length = trailing_ones(repeats[0] >> at);
    for (uint32_t next = 1; next <= following && at + length == next * SEGMENT_PIXELS; next++) {
        length += trailing_ones(repeats[next]);
    }
    return length;
}

CODER_STEP void put_segment(Coder *coder, const FilteredRows *rows, Plan plan, uint32_t segment) {
    const uint32_t column = segment % rows->row_segments, size = rows->pixel_size;
    const uint32_t length = segment_length(rows, column * SEGMENT_PIXELS);
    const uint32_t *repeats = &rows->repeats.at[segment], own_repeats = repeats[0];
    const uint32_t *residuals = rows->segments.at[segment].residuals;
    const uint8_t *echoes = plan == PLAN_ECHOES ? &rows->echoes.at[(size_t)segment * SEGMENT_PIXELS] : NULL;
    if (column == 0) {
        put_symbol(coder, PAETH_FILTER, 0, 0);
    }
    const bool continues_run = column > 0 && repeats[-1] >> (SEGMENT_PIXELS - 1);
    for (uint32_t at = continues_run ? trailing_ones(own_repeats) : 0; at < length;) {
        uint32_t count = 1, distance = 0;
        if (own_repeats >> at & 1) {
            count = run_length(repeats, at, rows->row_segments - 1 - column);
            distance = count * size >= SHORTEST_MATCH;
        } else if (echoes && echoes[at]) {
            distance = echoes[at];
            while (at + count < length && echoes[at + count] == distance) {
                count++;
            }
        }
        if (distance) {
            put_match(coder, count * size, distance * size);
        } else {
            // Too short a run is two pixels of one byte each.
            const uint32_t bytes = count == 1 ? residuals[at] : residuals[at] * 0x101;
            for (uint32_t place = 0; place < count * size; place++) {
                put_symbol(coder, bytes >> 8 * place & 0xFF, 0, 0);
            }
        }
        at += count;
    }
}

enum { COUNT_COPIES = 8 }; // keep threads apart

typedef struct Counting {
    FilteredRows rows;
    uint32_t row_step, sampled_segments;
    DeviceU32 counts; // [COUNT_COPIES][PLAN_COUNT][SYMBOL_COUNT]
} Counting;

// For each plan, for each segment of the sampled rows.
PORTABLE void count_symbols(const Counting *args, uint32_t index) {
    const uint32_t row_segments = args->rows.row_segments;
    const Plan plan = (Plan)(index / args->sampled_segments);
    const uint32_t sample = index % args->sampled_segments / row_segments;
    Coder coder = {
        COUNTING, NULL, &args->counts.at[(sample % COUNT_COPIES * PLAN_COUNT + plan) * SYMBOL_COUNT],
        0,        0,    false};
    put_segment(&coder, &args->rows, plan,
                sampled_row(sample, args->row_step) * row_segments + index % row_segments);
}

typedef struct Coding {
    FilteredRows rows;
    Plan plan;
    DeviceCodes codes;
    DeviceU32 sizes, offsets; // by segment, in bits
    uint32_t first_bit;
    DeviceU32 words; // zeros to begin with
} Coding;

// For each segment.
PORTABLE void measure_segments(const Coding *args, uint32_t index) {
    Coder coder = {MEASURING, args->codes.at, NULL, 0, 0, false};
    put_segment(&coder, &args->rows, args->plan, index);
    args->sizes.at[index] = coder.bit_count;
}

// For each segment.
PORTABLE void write_segments(const Coding *args, uint32_t index) {
    const uint32_t start = args->first_bit + args->offsets.at[index];
    Coder coder = {WRITING, args->codes.at, &args->words.at[start / 32], 0, start % 32, false};
    put_segment(&coder, &args->rows, args->plan, index);
    if (coder.pending) {
        atomic_or_u32(coder.target, (uint32_t)coder.pending);
    }
}
