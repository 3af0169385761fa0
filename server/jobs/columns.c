#include "server/jobs/columns.h"

#include <ctype.h>

// Up to this size, waiting for the device costs more than copying twice.
enum { SMALL_SLICE_BYTES = 16 << 10 };

static bool is_chosen(const Columns *columns, uint32_t column) {
    return columns->chosen >> column & 1;
}

// 0 for a column of single values, which has no last axis of its own.
static size_t own_axis(const Field *field) {
    const char last = field->shape[strlen(field->shape) - 1];
    return isdigit((unsigned char)last) ? (size_t)(last - '0') : 0;
}

static size_t row_size(const Field *field) {
    return max_u64(own_axis(field), 1) * dtype_size(field->dtype);
}

uint32_t columns_wanted(const Job *job, uint32_t offered) {
    uint32_t wanted = 0;
    for (uint32_t column = 0; offered >> column; column++) {
        wanted |= (uint32_t)result_wants(&job->result, job->kind->fields[column].name) << column;
    }
    return wanted & offered;
}

bool columns_reserve(Columns *columns, Job *job, size_t rows, Error *error) {
    size_t values = 0;
    for (uint32_t column = 0; column < MOST_COLUMNS; column++) {
        values += is_chosen(columns, column) ? rows * max_u64(own_axis(&job->kind->fields[column]), 1) : 0;
    }
    if (!result_admits(&job->result, values, error)) {
        return false;
    }
    if (columns->capacity > 0 && rows <= columns->capacity) {
        return true;
    }
    columns->capacity = max_u64(rows, columns->capacity + columns->capacity / 2);
    for (uint32_t column = 0; column < MOST_COLUMNS; column++) {
        if (is_chosen(columns, column)) {
            columns->host[column] = pool_resize(job->pool, columns->host[column], columns->capacity,
                                                row_size(&job->kind->fields[column]), error);
            if (!columns->host[column]) {
                return false;
            }
        }
    }
    return true;
}

bool columns_answer(const Columns *columns, Job *job, uint32_t rank, const size_t *shape, Error *error) {
    for (uint32_t column = 0; column < MOST_COLUMNS; column++) {
        if (is_chosen(columns, column)) {
            const Field *field = &job->kind->fields[column];
            Array array = {field->dtype, rank + (own_axis(field) > 0), .data = columns->host[column]};
            memcpy(array.shape, shape, rank * sizeof *shape);
            array.shape[rank] = own_axis(field);
            if (!result_adopt(&job->result, field->name, &array, error)) {
                return false;
            }
        }
    }
    return true;
}

ColumnSlice columns_slice(const Columns *columns, const Job *job, Stream *stream, uint32_t rows) {
    ColumnSlice slice = {.rows = rows};
    // The widest types come first, so that all are aligned with no gaps.
    size_t offsets[MOST_COLUMNS] = {0};
    for (size_t width = sizeof(double); width > 0; width /= 2) {
        for (uint32_t column = 0; column < MOST_COLUMNS; column++) {
            if (is_chosen(columns, column) && dtype_size(job->kind->fields[column].dtype) == width) {
                offsets[column] = slice.block_size;
                slice.block_size += rows * row_size(&job->kind->fields[column]);
            }
        }
    }
    slice.block = stream_allocate(stream, stream_scratch(stream), slice.block_size, 1);
    for (uint32_t column = 0; column < MOST_COLUMNS && slice.block; column++) {
        slice.device[column] = is_chosen(columns, column) ? slice.block + offsets[column] : NULL;
    }
    return slice;
}

void columns_download(const Columns *columns, const Job *job, Stream *stream, const ColumnSlice *slice,
                      size_t first_row) {
    uint8_t copy[SMALL_SLICE_BYTES];
    const bool small = slice->block_size <= sizeof copy;
    if (small) {
        stream_download(stream, copy, slice->block, slice->block_size);
    }
    for (uint32_t column = 0; column < MOST_COLUMNS; column++) {
        if (slice->device[column]) {
            const size_t size = row_size(&job->kind->fields[column]);
            uint8_t *target = columns->host[column] + first_row * size;
            if (small) {
                memcpy(target, copy + ((uint8_t *)slice->device[column] - slice->block), slice->rows * size);
            } else {
                stream_download(stream, target, slice->device[column], slice->rows * size);
            }
        }
    }
}
