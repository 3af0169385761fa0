// Where writers put bytes. An output is a list of pieces, so that a large array goes to the socket from
// where it lies. Start one with `Output output = {.pool = pool}`.
//
// Errors stick: write straight down, and ask output_ok at the end.
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/memory/pool.h"

BEGIN_C

// Where long outputs go, and the budget of disk space that they draw on.
typedef struct Spool {
    const char *directory;
    // Counts `more` bytes for an output that has `held` counted already, or refuses them.
    bool (*charge)(void *budget, size_t held, size_t more, Error *error);
    void (*refund)(void *budget, size_t bytes);
    void *budget;
} Spool;

typedef struct Output {
    Pool *pool;
    Error error;
    size_t size; // of all that was written

    // Either the pieces hold the bytes, or `file` does. The pool closes the file.
    Bytes *pieces;
    size_t piece_count, piece_capacity;
    bool spooled;
    int file;

    const Spool *spool;
    struct SpoolCharge *charge; // the pool refunds it
    uint8_t *room;              // the unused end of the newest chunk
    size_t room_size;
} Output;

// Copies the bytes.
void output_write(Output *output, const void *data, size_t size);
void output_text(Output *output, const char *text);

// Does not copy bytes that are worth a piece of their own: they must last as long as the pool.
void output_lend(Output *output, const void *data, size_t size);

// Replaces bytes that were written earlier, and not lent: a size that was not known in time.
void output_overwrite(Output *output, size_t offset, const void *data, size_t size);

// From now on, once the output is some megabytes long it moves to an unnamed file of the spool, so that
// memory stops growing. The spool must outlast the pool.
void output_allow_spooling(Output *output, const Spool *spool);

// Whether an output of this size would be spooled.
bool output_is_long(const Output *output, size_t size);

// Moves an output that may spool to the spool now, and leaves a gap of `size` bytes in it.
void output_skip(Output *output, size_t size);

// Writes into such a gap, from any thread. It does not set the output's error.
bool output_fill(const Output *output, size_t offset, Bytes bytes, Error *error);

// How many of its bytes count against a spool's budget.
size_t output_spool_charge(const Output *output);

// Makes an empty output stand for an open file of `size` bytes, which the pool closes, at once on failure.
// Nothing more may be written to it.
void output_adopt_file(Output *output, int file, size_t size);

bool output_ok(const Output *output, Error *error);

// All of an output, as one run of bytes in its pool.
bool output_join(Output *output, Bytes *bytes, Error *error);

// Copies all of it to `target`, which has room for `size` bytes.
bool output_copy(const Output *output, void *target, Error *error);

// Writes all of it to an open file. A full disk is ERROR_STORAGE_FULL.
bool output_save(const Output *output, int file, Error *error);

END_C
