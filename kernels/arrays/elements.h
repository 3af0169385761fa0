// Single values of an array of any type, for the host and for kernels.
#pragma once

#include <math.h>

#include "kernels/arrays/array.h"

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

// NOLINTBEGIN(bugprone-branch-clone, bugprone-macro-parentheses): bool is held as uint8; Type is a type

PORTABLE double element_load(const void *values, DType dtype, size_t index) {
#define LOAD_ELEMENT(dtype, Type, ...) \
    case dtype:                        \
        return (double)((const Type *)values)[index];
    switch (dtype) { DTYPES(LOAD_ELEMENT) }
    return 0;
}

// Whether an integer type holds the value exactly. A floating type takes any.
PORTABLE bool element_fits(DType dtype, double value) {
#define FIT_ELEMENT(dtype, Type, name, lowest, beyond) \
    case dtype:                                        \
        return (beyond) == 0 || (value >= (lowest) && value < (beyond) && value == floor(value));
    switch (dtype) { DTYPES(FIT_ELEMENT) }
    return false;
}

// Of a value that fits.
PORTABLE void element_store(void *values, DType dtype, size_t index, double value) {
#define STORE_ELEMENT(dtype, Type, ...)        \
    case dtype:                                \
        ((Type *)values)[index] = (Type)value; \
        break;
    switch (dtype) { DTYPES(STORE_ELEMENT) }
}

// NOLINTEND(bugprone-branch-clone, bugprone-macro-parentheses)
