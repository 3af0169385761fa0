// A quick way to the pixels of the usual kind of PNG. libdeflate unpacks them in less than half the time
// that zlib takes under libpng.
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/memory/pool.h"

// Rows that are not interlaced, of whole bytes.
typedef struct PngRows {
    size_t count, size;
    size_t pixel_size, sample_size;
} PngRows;

// Fills `samples` from a file's chunks, in the host's byte order. False if the picture is large, or if
// anything is amiss: libpng should then read it, since it can be stopped between rows and can name a fault.
bool png_rows_read(Bytes chunks, PngRows rows, Pool *pool, uint8_t *samples);
