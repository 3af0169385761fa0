#include "server/jobs/bit_masks.h"

bool column_check_length(const Array *column, const char *name, size_t count, const char *rows,
                         Error *error) {
    return column->rank == 0 || column->shape[0] == count ||
           FAIL(error, ERROR_INVALID, "%s: has %zu rows, and needs one for each of the %zu %s", name,
                column->shape[0], count, rows);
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
        if (!(value >= INT32_MIN && value <= UINT32_MAX && value == floor(value))) {
            return FAIL(error, ERROR_INVALID, "%s: row %zu is %.17g, which is not an integer of 32 bits",
                        name, row, value);
        }
        bits[row] = (uint32_t)(int64_t)value;
    }
    column->dtype = DTYPE_UINT32;
    column->data = bits;
    return bits != NULL;
}
