// How a job hands over the columns that it makes on a device. They go to the reply, or stay on the device as
// another job's input, and the job does not ask which. A column that nobody wants is skipped.
//
// Declare a column in decode if its shape is known by then. A result that is too large is then refused before
// any work, and a job that takes it as an input can be checked before the chain runs.
#pragma once

#include "server/jobs/job.h"

// Says what the column will be. The layout's data is ignored.
bool job_declare(Job *job, const char *name, Array layout, Error *error);
bool job_has_declared(const Job *job, const char *name);

// The next `count` values of a declared column, from device memory, which may be scratch.
void job_append(Job *job, Stream *stream, const char *name, const void *values, size_t count);

// A whole column, which is declared now if it has not been.
bool job_give(Job *job, Stream *stream, const char *name, DeviceArray array, Error *error);

// ---- For a job whose columns all have a row for each ray or point, filled together a slice at a time. They
// go by their places in its table of fields, and each row has its field's `width`.

enum { MOST_COLUMNS = 16 };

// A bit for each of those among `offered` that are wanted.
uint32_t columns_wanted(const Job *job, uint32_t offered);

// Declares them, with their rows in this shape.
bool columns_declare(Job *job, uint32_t chosen, uint32_t rank, const size_t *shape, Error *error);

// While the number of rows is not known: makes room for this many in all. Declare them after the last slice.
bool columns_reserve(Job *job, uint32_t chosen, size_t rows, Error *error);

// Device memory for the next rows of each column, until the step ends; NULL for those not chosen.
typedef struct ColumnSlice {
    void *device[MOST_COLUMNS];
    uint32_t rows;
    uint8_t *block;
    size_t block_size;
} ColumnSlice;

ColumnSlice columns_slice(Job *job, Stream *stream, uint32_t rows);
void columns_append(Job *job, Stream *stream, const ColumnSlice *slice);

// ---- For the runner.

// The column as far as it is known: not `given` until it is declared, and with values once they are appended.
// It also finds one that the job put straight into its result.
DeviceArray job_column(const Job *job, uint32_t field);

// Frees what the columns hold on the device.
void job_free_columns(Job *job);

// The device memory that the declared columns will hold for another job.
size_t job_columns_estimate(const Job *job);
