// The passes of the PNG compressor share this description of a block of a picture's rows.
//
// Each row is divided into segments of 32 pixels, and one thread handles each segment. A pixel's filtered
// bytes are packed into one word, called its residual. The byte that comes first in the file is the lowest.
#pragma once

#include "kernels/arrays/pixels.h"
#include "kernels/device/memory.h"

enum { SEGMENT_PIXELS = 32, PAETH_FILTER = 4 };

typedef struct Segment {
    ALIGNED(16) uint32_t residuals[SEGMENT_PIXELS]; // zeros past the row's end
} Segment;
DEVICE_POINTER(DeviceSegments, Segment);

typedef struct FilteredRows {
    uint32_t width, height, row_segments;
    uint32_t pixel_size; // in the file
    DeviceSegments segments;
    DeviceU32 repeats; // by segment: a bit for each pixel whose residual is that of the pixel before
    DeviceU8 echoes;   // by pixel: how far back in the row its residual was last seen, or 0
} FilteredRows;

// Some passes look at one row in every `step`. Which one varies, lest it fall in with a pattern.
PORTABLE uint32_t sampled_row(uint32_t sample, uint32_t step) {
    return step == 1 ? sample : sample * step + (uint32_t)random_bits(0, sample) % step;
}

// Of a segment that starts at `first`: how many of its pixels the row has.
PORTABLE uint32_t segment_length(const FilteredRows *rows, uint32_t first) {
    return min_u32(SEGMENT_PIXELS, rows->width - first);
}

// The lowest `count` bits, for a count of 1 to 32.
PORTABLE uint32_t low_bits(uint32_t count) {
    return UINT32_MAX >> (32 - count);
}
