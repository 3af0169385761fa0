// Where writers put bytes. An output is a list of pieces, so that a large array goes to the socket from
// where it lies. Start one with `Output output = {.pool = pool}`.
//
// Errors stick: write straight down, and ask output_ok at the end.
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/memory/pool.h"

BEGIN_C

typedef struct Output {
    Pool *pool;
    Error error;
    size_t size; // of all that was written

    // Either the pieces hold the bytes, or `file` does. The pool closes the file.
    Bytes *pieces;
    size_t piece_count, piece_capacity;
    bool spooled;
    int file;

    const char *spool_directory;
    uint8_t *room; // the unused end of the newest chunk
    size_t room_size;
} Output;

// Copies the bytes.
void output_write(Output *output, const void *data, size_t size);
void output_text(Output *output, const char *text);

// Does not copy bytes that are worth a piece of their own: they must last as long as the pool.
void output_lend(Output *output, const void *data, size_t size);

// From now on, once the output is some megabytes long it moves to an unnamed file in `directory`, so that
// memory stops growing.
void output_allow_spooling(Output *output, const char *directory);

// Makes an empty output stand for an open file of `size` bytes, which the pool closes, at once on failure.
void output_adopt_file(Output *output, int file, size_t size);

bool output_ok(const Output *output, Error *error);

// All of an output that is not spooled, as one run of bytes in its pool.
bool output_join(Output *output, Bytes *bytes, Error *error);

// Writes all of it to an open file. A full disk is ERROR_STORAGE_FULL.
bool output_save(const Output *output, int file, Error *error);

END_C
