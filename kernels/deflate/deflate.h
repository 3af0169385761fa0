// This compresses pixels on the device into the zlib stream of a PNG, and copies the stream to the host.
// docs/internals/png.md describes the method.
#pragma once

#include "kernels/arrays/pixels.h"
#include "kernels/base/bytes.h"
#include "kernels/device/stream.h"

// Takes the next bytes of the stream. They lie in the deflater's pool, until its next block overwrites them.
typedef void DeflateSink(void *context, Bytes bytes, bool last);

// Fill in the first five members, and leave the rest zeros.
typedef struct Deflater {
    PictureShape shape;
    DeflateSink *sink;
    void *context;
    Arena *arena; // for the rows that wait between calls
    Pool *pool;

    uint32_t rows_done, rows_waiting;
    DeviceU8 waiting, above;
    uint32_t adler;
    uint8_t *buffer;
    size_t buffer_size;
} Deflater;

// About the most device memory that a deflater takes, scratch included.
size_t deflate_device_bytes(PictureShape shape);

// Takes the picture's next rows from device memory, which is free for reuse on return. The stream does not
// depend on how many come at a time. It ends with the last row, and the deflater is ready for another
// picture.
bool deflate_rows(Deflater *deflater, Stream *stream, const void *pixels, uint32_t count, Error *error);
