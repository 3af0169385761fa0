#include "kernels/arrays/array.h"

#include <stdio.h>

#include "kernels/arrays/elements.h"

#define DESCRIBE(dtype, Type, name, lowest, beyond) [dtype] = {name, sizeof(Type), lowest, beyond},
static const struct {
    const char *name;
    size_t size;
    double lowest, beyond;
} TYPES[] = {DTYPES(DESCRIBE)};

size_t dtype_size(DType dtype) {
    return TYPES[dtype].size;
}

const char *dtype_name(DType dtype) {
    return TYPES[dtype].name;
}

size_t array_count(const Array *array) {
    size_t count = 1;
    for (uint32_t axis = 0; axis < array->rank; axis++) {
        count *= array->shape[axis];
    }
    return count;
}

size_t array_bytes(const Array *array) {
    return array_count(array) * dtype_size(array->dtype);
}

double array_get(const Array *array, size_t index) {
    return element_load(array->data, array->dtype, index);
}

void array_shape_text(const Array *array, char text[ARRAY_SHAPE_TEXT_SIZE]) {
    int used = sprintf(text, "(");
    for (uint32_t axis = 0; axis < array->rank; axis++) {
        used += sprintf(text + used, axis ? ", %zu" : "%zu", array->shape[axis]);
    }
    sprintf(text + used, ")");
}

static size_t row_of(const Array *array, size_t index) {
    return array->rank ? index / (array_count(array) / array->shape[0]) : 0;
}

bool array_refuse_fraction(const Array *array, size_t index, double value, DType dtype, Error *error) {
    return FAIL(error, ERROR_INVALID, "row %zu has %.17g; it must be a whole number from %.0f to %.0f",
                row_of(array, index), value, TYPES[dtype].lowest, TYPES[dtype].beyond - 1);
}

bool array_refuse_infinite(const Array *array, size_t index, double value, Error *error) {
    return FAIL(error, ERROR_INVALID, "row %zu has %s; every value must be finite", row_of(array, index),
                isnan(value) ? "a NaN" : "an infinity");
}

bool array_refuse_outside(const Array *array, size_t index, double value, double low, double high,
                          Error *error) {
    return FAIL(error, ERROR_INVALID, "row %zu has %g; every value must be from %g to %g",
                row_of(array, index), value, low, high);
}

bool array_convert(Array *array, DType dtype, Pool *pool, Error *error) {
    if (array->dtype == dtype) {
        return true;
    }
    const size_t count = array_count(array);
    void *data = pool_alloc(pool, count, dtype_size(dtype), error);
    if (!data) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        const double value = array_get(array, index);
        if (!element_fits(dtype, value)) {
            return array_refuse_fraction(array, index, value, dtype, error);
        }
        element_store(data, dtype, index, value);
    }
    array->dtype = dtype;
    array->data = data;
    return true;
}

// Looks at the whole range without branching, so that it vectorises.
static bool all_finite(const Array *array, size_t begin, size_t end) {
    int bad = 0;
    if (array->dtype == DTYPE_FLOAT32) {
        for (size_t index = begin; index < end; index++) {
            bad |= !(fabsf(((const float *)array->data)[index]) < INFINITY);
        }
    } else if (array->dtype == DTYPE_FLOAT64) {
        for (size_t index = begin; index < end; index++) {
            bad |= !(fabs(((const double *)array->data)[index]) < INFINITY);
        }
    }
    return !bad;
}

bool array_check_finite(const Array *array, Error *error) {
    if (all_finite(array, 0, array_count(array))) {
        return true;
    }
    size_t index = 0;
    while (all_finite(array, index, index + 1)) {
        index++;
    }
    return array_refuse_infinite(array, index, array_get(array, index), error);
}

bool array_check_range(const Array *array, double low, double high, Error *error) {
    const size_t count = array_count(array);
    for (size_t index = 0; index < count; index++) {
        const double value = array_get(array, index);
        if (value < low || value > high) {
            return array_refuse_outside(array, index, value, low, high, error);
        }
    }
    return true;
}
