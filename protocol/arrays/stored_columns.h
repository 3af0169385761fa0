// The form in which the store keeps scenes and requests: an npz of flat arrays with known names and types.
#pragma once

#include "kernels/arrays/array.h"
#include "protocol/results/output.h"

typedef struct StoredColumn {
    const char *name;
    DType dtype;
    bool optional; // it was added later, at the end, and is empty in an older file
} StoredColumn;

// `data` has each column's bytes, which must last as long as the output.
bool stored_columns_write(const StoredColumn *columns, const Bytes *data, size_t count, Output *output,
                          Error *error);

// `data` points into `file` or `pool`, aligned for each column's type.
bool stored_columns_read(Bytes file, const StoredColumn *columns, size_t count, Pool *pool, Bytes *data,
                         Error *error);
