// An npz of large columns that all grow together, written to the spool in memory that does not depend on
// their size. Each column's place in the file is set aside at the start. It has two buffers: the caller fills
// one while a thread sums and writes the other. The bytes are those that npz_write would give.
#pragma once

#include "protocol/arrays/npy.h"

typedef struct NpzSpool NpzSpool;

// The columns give only names and layouts. The output is empty and may spool, and its pool owns all.
NpzSpool *npz_spool_open(const Column *columns, size_t count, Output *output, Error *error);

// Room for a column's next `*size` bytes, to be filled before the next call. It may lower `*size`.
void *npz_spool_room(NpzSpool *spool, size_t column, size_t *size, Error *error);

// Once the columns are full. It adds `count` more, which are whole and in memory.
bool npz_spool_finish(NpzSpool *spool, const Column *more, size_t count, Error *error);
