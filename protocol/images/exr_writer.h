// OpenEXR out: one part of uncompressed scan lines, which are written as they come. Errors stick in the
// output.
#pragma once

#include "protocol/results/output.h"

typedef struct ExrChannel {
    char name[32];
    bool is_integer; // uint32, or else float32
    // Where its values lie among the rows that are written: that of pixel i is values[i * stride].
    const uint32_t *values;
    uint32_t stride;
} ExrChannel;

typedef struct ExrWriter {
    Output *output;
    uint32_t width, height;
    ExrChannel *channels;
    uint32_t channel_count;
} ExrWriter;

// The format wants them in the order of their names.
void exr_sort_channels(ExrWriter *exr);

// Writes all that comes before the rows.
void exr_writer_start(const ExrWriter *exr);

void exr_writer_rows(const ExrWriter *exr, uint32_t top, uint32_t rows);
