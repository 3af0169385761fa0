#include "server/jobs/columns.h"

// Up to this size, waiting for the device costs more than copying twice.
enum { SMALL_SLICE_BYTES = 16 << 10 };

// A column has one destination: `host` for the reply, or `array.values` if the job feeds another.
typedef struct JobColumn {
    DeviceArray array;
    uint8_t *host;
    Arena arena;
    size_t filled, capacity; // in bytes
    bool by_rows;            // it has a part in every ColumnSlice
} JobColumn;

static uint32_t field_number(const Job *job, const char *name) {
    uint32_t field = 0;
    while (job->result.fields[field].name && strcmp(job->result.fields[field].name, name) != 0) {
        field++;
    }
    return field;
}

// ---- Destinations.

static JobColumn *reserve(Job *job, uint32_t field, size_t count, size_t size, Error *error) {
    JobColumn *column = job->columns[field];
    if (column && count <= column->capacity / size) {
        return column;
    }
    column = job->columns[field] = column ? column : pool_zeroed(job->pool, 1, sizeof *column, error);
    if (!column) {
        return NULL;
    }
    const size_t room = max_u64(count, (column->capacity + column->capacity / 2) / size);
    column->host = job->feeds_job ? NULL : pool_resize(job->pool, column->host, room, size, error);
    column->capacity = room * size;
    return job->feeds_job || column->host ? column : NULL;
}

// Where the next values go, in a column that stays on the device. NULL after an error of the stream.
static uint8_t *next_on_device(Stream *stream, JobColumn *column) {
    if (!column->array.values || column->arena.bytes < column->capacity) {
        Arena larger = {0};
        void *values = stream_allocate(stream, &larger, column->capacity, 1);
        if (column->filled > 0) {
            stream_copy(stream, values, column->array.values, column->filled);
        }
        if (column->arena.bytes > 0) {
            stream_wait(stream, &(Error){0});
            arena_clear(&column->arena);
        }
        column->arena = larger;
        column->array.values = values;
    }
    return column->array.values ? (uint8_t *)column->array.values + column->filled : NULL;
}

static void append(Stream *stream, JobColumn *column, const void *values, size_t bytes) {
    if (column->host) {
        stream_download(stream, column->host + column->filled, values, bytes);
    } else {
        uint8_t *next = next_on_device(stream, column);
        stream_copy(stream, next, values, next == values ? 0 : bytes);
    }
    column->filled += bytes;
}

// ---- Single columns.

static bool declare(Job *job, uint32_t field, Array layout, Error *error) {
    JobColumn *column = result_admits(&job->result, array_count(&layout), error)
                            ? reserve(job, field, array_count(&layout), dtype_size(layout.dtype), error)
                            : NULL;
    if (!column) {
        return false;
    }
    layout.data = column->host;
    column->array.host = layout;
    column->array.given = true;
    return job->feeds_job || result_adopt(&job->result, job->result.fields[field].name, &layout, error);
}

bool job_declare(Job *job, const char *name, Array layout, Error *error) {
    return !result_wants(&job->result, name) || declare(job, field_number(job, name), layout, error);
}

bool job_has_declared(const Job *job, const char *name) {
    return job->columns[field_number(job, name)] != NULL;
}

void job_append(Job *job, Stream *stream, const char *name, const void *values, size_t count) {
    JobColumn *column = job->columns[field_number(job, name)];
    if (column) {
        append(stream, column, values, count * dtype_size(column->array.dtype));
    }
}

bool job_give(Job *job, Stream *stream, const char *name, DeviceArray array, Error *error) {
    if (!job_has_declared(job, name) && !job_declare(job, name, array.host, error)) {
        return false;
    }
    if (result_wants(&job->result, name)) {
        job_append(job, stream, name, device_array_whole(stream, stream_scratch(stream), &array),
                   array_count(&array.host));
    }
    return stream_ok(stream, error);
}

// ---- Columns with rows in common.

static size_t row_values(const Field *field) {
    return max_u32(field->width, 1);
}

static size_t row_bytes(const Field *field) {
    return row_values(field) * dtype_size(field->dtype);
}

static bool is_by_rows(const Job *job, uint32_t field) {
    return job->columns[field] && job->columns[field]->by_rows;
}

uint32_t columns_wanted(const Job *job, uint32_t offered) {
    uint32_t wanted = 0;
    for (uint32_t field = 0; offered >> field; field++) {
        wanted |= (uint32_t)result_wants(&job->result, job->result.fields[field].name) << field;
    }
    return wanted & offered;
}

bool columns_reserve(Job *job, uint32_t chosen, size_t rows, Error *error) {
    size_t values = 0;
    for (uint32_t field = 0; chosen >> field; field++) {
        values += (chosen >> field & 1) * rows * row_values(&job->result.fields[field]);
    }
    const bool ok = result_admits(&job->result, values, error);
    for (uint32_t field = 0; ok && chosen >> field; field++) {
        if (chosen >> field & 1) {
            JobColumn *column = reserve(job, field, rows, row_bytes(&job->result.fields[field]), error);
            if (!column) {
                return false;
            }
            column->by_rows = true;
        }
    }
    return ok;
}

bool columns_declare(Job *job, uint32_t chosen, uint32_t rank, const size_t *shape, Error *error) {
    Array rows = {.rank = rank};
    memcpy(rows.shape, shape, rank * sizeof *shape);
    bool ok = columns_reserve(job, chosen, array_count(&rows), error);
    for (uint32_t field = 0; ok && chosen >> field; field++) {
        Array layout = rows;
        layout.dtype = job->result.fields[field].dtype;
        layout.shape[rank] = job->result.fields[field].width;
        layout.rank += layout.shape[rank] > 0;
        ok = !(chosen >> field & 1) || declare(job, field, layout, error);
    }
    return ok;
}

ColumnSlice columns_slice(Job *job, Stream *stream, uint32_t rows) {
    ColumnSlice slice = {.rows = rows};
    if (job->feeds_job) {
        for (uint32_t field = 0; field < MOST_COLUMNS; field++) {
            slice.device[field] = is_by_rows(job, field) ? next_on_device(stream, job->columns[field]) : NULL;
        }
        return slice;
    }
    // One block, for one download. The widest types come first, so that all are aligned with no gaps.
    size_t offsets[MOST_COLUMNS] = {0};
    for (size_t width = sizeof(double); width > 0; width /= 2) {
        for (uint32_t field = 0; field < MOST_COLUMNS; field++) {
            if (is_by_rows(job, field) && dtype_size(job->result.fields[field].dtype) == width) {
                offsets[field] = slice.block_size;
                slice.block_size += rows * row_bytes(&job->result.fields[field]);
            }
        }
    }
    slice.block = stream_allocate(stream, stream_scratch(stream), slice.block_size, 1);
    for (uint32_t field = 0; field < MOST_COLUMNS && slice.block; field++) {
        slice.device[field] = is_by_rows(job, field) ? slice.block + offsets[field] : NULL;
    }
    return slice;
}

void columns_append(Job *job, Stream *stream, const ColumnSlice *slice) {
    uint8_t copy[SMALL_SLICE_BYTES];
    const bool small = slice->block && slice->block_size <= sizeof copy;
    if (small) {
        stream_download(stream, copy, slice->block, slice->block_size);
    }
    for (uint32_t field = 0; field < MOST_COLUMNS; field++) {
        if (!slice->device[field]) {
            continue;
        }
        JobColumn *column = job->columns[field];
        const size_t bytes = slice->rows * row_bytes(&job->result.fields[field]);
        if (small) {
            memcpy(column->host + column->filled, copy + ((uint8_t *)slice->device[field] - slice->block),
                   bytes);
            column->filled += bytes;
        } else {
            append(stream, column, slice->device[field], bytes);
        }
    }
}

// ---- For the runner.

DeviceArray job_column(const Job *job, uint32_t field) {
    const Result *result = &job->result;
    for (const Column *column = result->columns; column < result->columns + result->column_count; column++) {
        if (strcmp(column->name, result->fields[field].name) == 0) {
            return device_array_of(column->array);
        }
    }
    return job->columns[field] ? job->columns[field]->array : (DeviceArray){0};
}

void job_free_columns(Job *job) {
    for (uint32_t field = 0; job->feeds_job && field < RESULT_MAX_FIELDS; field++) {
        if (job->columns[field]) {
            arena_clear(&job->columns[field]->arena);
        }
    }
}

size_t job_columns_estimate(const Job *job) {
    size_t bytes = 0;
    for (uint32_t field = 0; job->feeds_job && field < RESULT_MAX_FIELDS; field++) {
        bytes += job->columns[field] ? job->columns[field]->capacity : 0;
    }
    return bytes;
}
