#include "server/jobs/bit_masks.h"

#include "kernels/arrays/list.h"

bool column_check_length(const Array *column, const char *name, size_t count, const char *rows,
                         Error *error) {
    return column->rank == 0 || column->shape[0] == count ||
           FAIL(error, ERROR_INVALID, "%s: has %zu rows, and needs one for each of the %zu %s", name,
                column->shape[0], count, rows);
}

static bool refuse_mask(const char *name, size_t row, double value, Error *error) {
    return FAIL(error, ERROR_INVALID, "%s: row %zu is %.17g, which is not an integer of 32 bits", name, row,
                value);
}

bool column_read_bits(Array *column, const char *name, size_t count, const char *rows, Pool *pool,
                      Error *error) {
    if (!column_check_length(column, name, count, rows, error)) {
        return false;
    }
    if (!column->data || column->dtype == DTYPE_UINT32 || column->dtype == DTYPE_INT32) {
        return true;
    }
    const size_t length = array_count(column);
    uint32_t *bits = pool_alloc(pool, length, sizeof *bits, error);
    for (size_t row = 0; bits && row < length; row++) {
        const double value = array_get(column, row);
        if (!is_bit_mask(value)) {
            return refuse_mask(name, row, value, error);
        }
        bits[row] = (uint32_t)(int64_t)value;
    }
    column->dtype = DTYPE_UINT32;
    column->data = bits;
    return bits != NULL;
}

bool column_finish_bits(Stream *stream, Arena *arena, DeviceArray *column, const char *name, Error *error) {
    if (!column->given || column->dtype == DTYPE_UINT32 || column->dtype == DTYPE_INT32) {
        return true;
    }
    const uint32_t count = (uint32_t)array_count(&column->host);
    MaskNarrowing narrowing = {.source = {column->values}, .dtype = column->dtype};
    ARENA_NEW(stream, arena, narrowing.masks, count);
    SCRATCH_NEW(stream, narrowing.first_fault, 1);
    DEVICE_FILL(stream, narrowing.first_fault, 0xFF, 1);
    launch_narrow_masks(stream, count, &narrowing);
    const uint32_t row = stream_read_u32(stream, narrowing.first_fault, 0);
    if (stream_ok(stream, error) && row != UINT32_MAX) {
        return refuse_mask(name, row, device_array_get(stream, column, row), error);
    }
    column->values = narrowing.masks.at;
    column->dtype = DTYPE_UINT32;
    return stream_ok(stream, error);
}
