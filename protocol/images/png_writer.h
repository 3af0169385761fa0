// The PNG container, still or animated, written as its frames come. Errors stick in the output.
//
//     start, then for each frame: start_frame, and data (any number of times) or compress; then finish
#pragma once

#include "kernels/arrays/pixels.h"
#include "protocol/results/output.h"

BEGIN_C

// Fill in the first four members, and leave the rest zeros.
typedef struct PngWriter {
    Output *output;
    PictureShape shape;
    uint32_t frames; // more than 1 makes an animation that loops
    double fps;

    uint32_t frames_started, sequence;
} PngWriter;

void png_writer_start(PngWriter *png);
void png_writer_start_frame(PngWriter *png);

// The next bytes of the frame's zlib stream. Those that last as long as the output need not be copied.
void png_writer_data(PngWriter *png, Bytes bytes, bool lasting);

// The frame's whole stream, made by libpng from pixels in host memory: slow, and small.
bool png_writer_compress(PngWriter *png, const void *pixels, Error *error);

void png_writer_finish(PngWriter *png);

END_C
