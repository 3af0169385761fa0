// JPEG files, by libjpeg.
#pragma once

#include "kernels/arrays/pixels.h"
#include "protocol/results/output.h"

enum { JPEG_LONGEST_SIDE = 65500, JPEG_BYTES_A_PIXEL = 6 }; // the latter is what the library allocates

typedef struct JpegOptions {
    int quality; // 1 to 100
    bool progressive;
} JpegOptions;

// The pixels are PIXEL_GREY8 or PIXEL_RGB.
bool jpeg_write(const void *pixels, PictureShape shape, JpegOptions options, Output *output, Error *error);

// Changes whenever the bytes may.
uint64_t jpeg_writer_version(void);
