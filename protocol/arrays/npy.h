// NumPy's .npy files, and .npz archives of them.
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/base/limits.h"
#include "protocol/archives/zip_writer.h"
#include "protocol/arrays/npy_header.h"

BEGIN_C

// An array, or a piece of text.
typedef struct Column {
    const char *name;
    Array array;
    const char *text; // in place of the array, unless it is NULL: NumPy's zero-dimensional str
} Column;

// By their first bytes, so that a truncated file is still known for what it is.
bool is_npy(Bytes file);
bool is_npz(Bytes file);

// The array points into `file` where that is already in native form, and else into `pool`. Float16
// becomes float32.
bool npy_read(Bytes file, Pool *pool, Array *array, Error *error);

// A member that is a list of strings becomes one text, with commas.
bool npz_read(Bytes file, const Limits *limits, Pool *pool, Column **columns, size_t *count, Error *error);

// The arrays' data must last as long as the output.
bool npy_write(const Array *array, Output *output, Error *error);
bool npz_write(const Column *columns, size_t count, Output *output, Error *error);

// Ends an archive that may have members already with these columns.
bool npz_finish(ZipWriter *zip, const Column *columns, size_t count, Error *error);

// What comes before the array's data in its npy file.
Bytes npy_header_of(const Array *array, char text[NPY_HEADER_SIZE]);

END_C
