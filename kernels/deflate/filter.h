// These kernels apply PNG's Paeth filter, and find residuals that already occurred earlier in the row.
#pragma once

#include "kernels/deflate/rows.h"
#include "kernels/device/atomics.h"

enum { ADLER_MODULUS = 65521, ADLER_SLOTS = 64, ECHO_SEGMENTS = 8 };

typedef struct Filtering {
    FilteredRows rows;
    PixelType type;
    DeviceU8 pixels;
    DeviceU8 above; // the row before the first; NULL at the top of the picture
    // Shares of Adler-32, spread over slots to keep threads apart: the sum of the bytes in the low half, and
    // in the high half the sum of each byte times the number of bytes from it to the block's end.
    DeviceU64 adler_sums;
} Filtering;

// The pixel's bytes in the file's order.
PORTABLE uint32_t load_pixel(const uint8_t *row, PixelType type, uint32_t x) {
    if (type == PIXEL_GREY8) {
        return row[x];
    }
    if (type == PIXEL_GREY16) {
        const uint32_t sample = ((const uint16_t *)row)[x];
        return sample >> 8 | (sample & 0xFF) << 8;
    }
    return ((const uint32_t *)row)[x] & (type == PIXEL_RGB ? 0xFFFFFF : UINT32_MAX);
}

PORTABLE int32_t magnitude(int32_t value) {
    return value < 0 ? -value : value;
}

PORTABLE uint32_t paeth_byte(uint32_t shift, uint32_t pixel, uint32_t left, uint32_t above, uint32_t corner) {
    const int32_t a = left >> shift & 0xFF, b = above >> shift & 0xFF, c = corner >> shift & 0xFF;
    const int32_t off_a = magnitude(b - c), off_b = magnitude(a - c), off_c = magnitude(a + b - 2 * c);
    const int32_t other = off_b <= off_c ? b : c;
    const int32_t guess = off_a <= min_i32(off_b, off_c) ? a : other;
    return (((pixel >> shift) - guess) & 0xFF) << shift;
}

PORTABLE uint32_t paeth_residual(uint32_t pixel, uint32_t left, uint32_t above, uint32_t corner) {
    return paeth_byte(0, pixel, left, above, corner) | paeth_byte(8, pixel, left, above, corner) |
           paeth_byte(16, pixel, left, above, corner) | paeth_byte(24, pixel, left, above, corner);
}

PORTABLE uint32_t byte_sum(uint32_t word) {
    return (word & 0xFF) + (word >> 8 & 0xFF) + (word >> 16 & 0xFF) + (word >> 24);
}

// The sum of each byte times its place, for a word whose first byte has the place `start`.
PORTABLE uint32_t byte_moment(uint32_t word, uint32_t start) {
    return start * byte_sum(word) + (word >> 8 & 0xFF) + 2 * (word >> 16 & 0xFF) + 3 * (word >> 24);
}

// Takes in the byte_sum and byte_moment of some pixels from `first` on, and the filter's own byte before a
// row's.
PORTABLE void add_to_adler(const Filtering *args, uint32_t y, uint32_t first, uint32_t sum, uint32_t moment) {
    const FilteredRows *rows = &args->rows;
    const uint32_t filter = first == 0 ? PAETH_FILTER : 0;
    if (sum + filter > 0) {
        const uint64_t to_end =
            (rows->height - y) * (rows->width * rows->pixel_size + 1) - 1 - first * rows->pixel_size;
        const uint64_t weighted = (to_end * sum - moment + (to_end + 1) * filter) % ADLER_MODULUS;
        atomic_add_u64(&args->adler_sums.at[y % ADLER_SLOTS], weighted << 32 | (sum + filter));
    }
}

// Row `y` of the block, where -1 is the one above it.
PORTABLE const uint8_t *row_of_block(const Filtering *args, int32_t y) {
    return y < 0 ? args->above.at
                 : args->pixels.at + (size_t)y * args->rows.width * pixel_size_in_memory(args->type);
}

// A segment's pixels come with the two before them: one as a neighbour, one to tell whether the first
// repeats.
enum { LEAD_IN = 2, WINDOW = LEAD_IN + SEGMENT_PIXELS };

PORTABLE void load_window(const Filtering *args, int32_t y, uint32_t first, uint32_t window[WINDOW]) {
    const uint8_t *row = row_of_block(args, y);
    const uint32_t start = first - LEAD_IN, width = row ? args->rows.width : 0;
    if (args->type >= PIXEL_RGB && first > 0 && first + SEGMENT_PIXELS <= width) {
        const uint8_t *from = row + start * sizeof(uint32_t);
        for (uint32_t at = 0; at < WINDOW; at++) {
            window[at] = load_pixel(from, args->type, at);
        }
        return;
    }
    for (uint32_t at = 0; at < WINDOW; at++) {
        window[at] = start + at < width ? load_pixel(row, args->type, start + at) : 0;
    }
}

// For each segment.
PORTABLE void filter_rows(const Filtering *args, uint32_t index) {
    const FilteredRows *rows = &args->rows;
    const uint32_t y = index / rows->row_segments, first = index % rows->row_segments * SEGMENT_PIXELS;
    const uint32_t length = segment_length(rows, first);
    uint32_t here[WINDOW], above[WINDOW], changes = 0;
    load_window(args, (int32_t)y, first, here);
    load_window(args, (int32_t)y - 1, first, above);
    for (uint32_t at = 0; at < WINDOW; at++) {
        changes |= here[at] ^ above[at];
    }
    uint32_t *residuals = rows->segments.at[index].residuals;
    uint32_t repeats = UINT32_MAX, sum = 0, moment = 0;
    if (changes) {
        const uint32_t pixel_size = rows->pixel_size;
        uint32_t chain[1 + SEGMENT_PIXELS];
        chain[0] = paeth_residual(here[1], here[0], above[1], above[0]);
        for (uint32_t at = 0; at < SEGMENT_PIXELS; at++) {
            const uint32_t residual =
                paeth_residual(here[at + 2], here[at + 1], above[at + 2], above[at + 1]);
            chain[at + 1] = residuals[at] = at < length ? residual : 0;
        }
        repeats = 0;
        for (uint32_t at = 0; at < SEGMENT_PIXELS; at++) {
            repeats |= (uint32_t)(chain[at + 1] == chain[at]) << at;
            sum += byte_sum(chain[at + 1]);
            moment += byte_moment(chain[at + 1], at * pixel_size);
        }
    } else {
        memset(residuals, 0, sizeof(Segment));
    }
    rows->repeats.at[index] = repeats & low_bits(length) & (first == 0 ? ~1U : ~0U);
    add_to_adler(args, y, first, sum, moment);
}

typedef struct EchoSearch {
    FilteredRows rows;
    uint32_t row_step;
} EchoSearch;

// A bit for each of the segment's pixels that has this residual.
PORTABLE uint32_t places_of(const Segment *segment, uint32_t residual) {
    uint32_t places = 0;
    for (uint32_t at = 0; at < SEGMENT_PIXELS; at++) {
        places |= (uint32_t)(segment->residuals[at] == residual) << at;
    }
    return places;
}

// For each pixel of each segment of the sampled rows.
PORTABLE void find_echoes(const EchoSearch *args, uint32_t index) {
    const FilteredRows *rows = &args->rows;
    const uint32_t at = index % SEGMENT_PIXELS;
    uint32_t segment = index / SEGMENT_PIXELS;
    if (args->row_step > 1) {
        segment = sampled_row(segment / rows->row_segments, args->row_step) * rows->row_segments +
                  segment % rows->row_segments;
    }
    uint32_t distance = 0;
    if (!(rows->repeats.at[segment] >> at & 1)) {
        const Segment *own = &rows->segments.at[segment];
        const uint32_t reach = min_u32(segment % rows->row_segments + 1, ECHO_SEGMENTS);
        for (uint32_t back = 0; back < reach && distance == 0; back++) {
            const uint32_t places =
                places_of(own - back, own->residuals[at]) & (back ? UINT32_MAX : (1U << at) - 1);
            distance = places ? back * SEGMENT_PIXELS + at + 1 - bit_width_u32(places) : 0;
        }
    }
    rows->echoes.at[(size_t)segment * SEGMENT_PIXELS + at] = (uint8_t)distance;
}
