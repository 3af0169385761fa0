// The header of an .npy file: a magic number, a version, and a Python dictionary as text.
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/base/bytes.h"

#define NPY_MAGIC "\x93NUMPY"

enum { NPY_HEADER_SIZE = 256 }; // the most that we write

typedef struct NpyHeader {
    char kind;    // NumPy's: b, i, u, f; S for bytes and U for text
    size_t width; // in bytes, but in characters for U
    bool big_endian, fortran_order;
    uint32_t rank;
    size_t shape[ARRAY_MAX_RANK];
} NpyHeader;

// Also gives the data, whose size it has held against the header.
bool npy_header_read(Bytes file, NpyHeader *header, Bytes *data, Error *error);

// For little-endian data in C order.
Bytes npy_header_write(const NpyHeader *header, char text[NPY_HEADER_SIZE]);
