// WebP files, still or animated. libwebp compresses each frame on its own, and the frame goes to the output
// at once, so an animation takes the memory of one frame.
#pragma once

#include "kernels/arrays/pixels.h"
#include "protocol/results/output.h"

enum { WEBP_LONGEST_SIDE = 16383, WEBP_LOSSLESS_QUALITY = 100 };

typedef struct WebpWriter {
    Output *output;
    PictureShape shape; // PIXEL_RGB or PIXEL_RGBA
    int quality;        // 1 to 100
    bool thorough;      // smaller and slower
    uint32_t frames;    // 0 or 1 for a still
    double fps;

    uint32_t frames_written;
    size_t start; // of the file in the output
} WebpWriter;

// About the most that the library allocates for a frame.
size_t webp_writer_memory(const WebpWriter *webp);

// The file is whole after the last of them.
bool webp_write_frame(WebpWriter *webp, const void *pixels, Error *error);

// Changes whenever the bytes may.
uint64_t webp_writer_version(void);
