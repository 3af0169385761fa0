// Columns that a job fills a slice of rows at a time. They go by their places in its table of fields, and a
// field whose shape ends in a digit has that many values a row.
#pragma once

#include "server/jobs/job.h"

enum { MOST_COLUMNS = 12 };

typedef struct Columns {
    uint32_t chosen; // a bit for each
    size_t capacity; // in rows
    uint8_t *host[MOST_COLUMNS];
} Columns;

// Those among `offered` that the client wants.
uint32_t columns_wanted(const Job *job, uint32_t offered);

// Makes room for this many rows, and keeps those that are there. It refuses more than JSON may hold.
bool columns_reserve(Columns *columns, Job *job, size_t rows, Error *error);

// Puts them in the job's result, with their rows in this shape. They may still be filled, but not grow.
bool columns_answer(const Columns *columns, Job *job, uint32_t rank, const size_t *shape, Error *error);

// Scratch memory for some rows of each chosen column; NULL for the others.
typedef struct ColumnSlice {
    void *device[MOST_COLUMNS];
    uint32_t rows;
    uint8_t *block;
    size_t block_size;
} ColumnSlice;

ColumnSlice columns_slice(const Columns *columns, const Job *job, Stream *stream, uint32_t rows);
void columns_download(const Columns *columns, const Job *job, Stream *stream, const ColumnSlice *slice,
                      size_t first_row);
