#include "kernels/arrays/array.h"

#include <math.h>
#include <stdio.h>

// Name, C type, NumPy's name, lowest value, and the first value that is too high.
#define DTYPES(ROW)                                     \
    ROW(DTYPE_BOOL, uint8_t, "bool", 0, 2)              \
    ROW(DTYPE_INT8, int8_t, "int8", -0x1p7, 0x1p7)      \
    ROW(DTYPE_UINT8, uint8_t, "uint8", 0, 0x1p8)        \
    ROW(DTYPE_INT16, int16_t, "int16", -0x1p15, 0x1p15) \
    ROW(DTYPE_UINT16, uint16_t, "uint16", 0, 0x1p16)    \
    ROW(DTYPE_INT32, int32_t, "int32", -0x1p31, 0x1p31) \
    ROW(DTYPE_UINT32, uint32_t, "uint32", 0, 0x1p32)    \
    ROW(DTYPE_INT64, int64_t, "int64", -0x1p63, 0x1p63) \
    ROW(DTYPE_UINT64, uint64_t, "uint64", 0, 0x1p64)    \
    ROW(DTYPE_FLOAT32, float, "float32", 0, 0)          \
    ROW(DTYPE_FLOAT64, double, "float64", 0, 0)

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
#define LOAD(dtype, Type, ...) \
    case dtype:                \
        return (double)((const Type *)array->data)[index];
    switch (array->dtype) { DTYPES(LOAD) } // NOLINT(bugprone-branch-clone): bool is held as uint8
    return 0;
}

static void put(void *data, DType type, size_t index, double value) {
#define STORE(dtype, Type, ...)              \
    case dtype:                              \
        ((Type *)data)[index] = (Type)value; \
        break;
    switch (type) { DTYPES(STORE) } // NOLINT(bugprone-branch-clone)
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

bool array_convert(Array *array, DType dtype, Pool *pool, Error *error) {
    if (array->dtype == dtype) {
        return true;
    }
    const size_t count = array_count(array);
    void *data = pool_alloc(pool, count, dtype_size(dtype), error);
    if (!data) {
        return false;
    }
    const bool whole = dtype < DTYPE_FLOAT32;
    const double lowest = TYPES[dtype].lowest, beyond = TYPES[dtype].beyond;
    for (size_t index = 0; index < count; index++) {
        const double value = array_get(array, index);
        if (whole && !(value >= lowest && value < beyond && value == floor(value))) {
            return FAIL(error, ERROR_INVALID,
                        "row %zu has %.17g; it must be a whole number from %.0f to %.0f",
                        row_of(array, index), value, lowest, beyond - 1);
        }
        put(data, dtype, index, value);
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
    return FAIL(error, ERROR_INVALID, "row %zu has %s; every value must be finite", row_of(array, index),
                isnan(array_get(array, index)) ? "a NaN" : "an infinity");
}

bool array_check_range(const Array *array, double low, double high, Error *error) {
    const size_t count = array_count(array);
    for (size_t index = 0; index < count; index++) {
        const double value = array_get(array, index);
        if (value < low || value > high) {
            return FAIL(error, ERROR_INVALID, "row %zu has %g; every value must be from %g to %g",
                        row_of(array, index), value, low, high);
        }
    }
    return true;
}
