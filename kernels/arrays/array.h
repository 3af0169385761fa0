// An n-dimensional array in host memory: C order, this machine's byte order, aligned for its type.
// An image is one too: height x width (grey) or height x width x channels, of uint8 or uint16.
#pragma once

#include "kernels/maths/transform.h"
#include "kernels/memory/pool.h"

BEGIN_C

typedef enum DType {
    DTYPE_BOOL,
    DTYPE_INT8,
    DTYPE_UINT8,
    DTYPE_INT16,
    DTYPE_UINT16,
    DTYPE_INT32,
    DTYPE_UINT32,
    DTYPE_INT64,
    DTYPE_UINT64,
    DTYPE_FLOAT32,
    DTYPE_FLOAT64,
} DType;

enum { ARRAY_MAX_RANK = 5, ARRAY_SHAPE_TEXT_SIZE = 128 };

typedef struct Array {
    DType dtype;
    uint32_t rank;
    size_t shape[ARRAY_MAX_RANK];
    const void *data; // never NULL in an array that exists, even an empty one
    // A volume may know where it lies: `affine` takes the index (i, j, k) to the world.
    bool has_affine;
    Transform affine;
} Array;

size_t dtype_size(DType dtype);
const char *dtype_name(DType dtype); // NumPy's

size_t array_count(const Array *array);
size_t array_bytes(const Array *array);

// Element `index` of the flattened array.
double array_get(const Array *array, size_t index);

// The shape as "(2, 3)".
void array_shape_text(const Array *array, char text[ARRAY_SHAPE_TEXT_SIZE]);

// Changes the type, into a copy in `pool` unless it is `dtype` already. A value that an integer type cannot
// hold exactly is ERROR_INVALID with its row.
bool array_convert(Array *array, DType dtype, Pool *pool, Error *error);

// ERROR_INVALID with the first row that has a NaN or an infinity.
bool array_check_finite(const Array *array, Error *error);

// Likewise for a value outside a range, whose ends are included.
bool array_check_range(const Array *array, double low, double high, Error *error);

// The errors of those three for element `index`, which is `value`. They use only the shape, and return false.
bool array_refuse_fraction(const Array *array, size_t index, double value, DType dtype, Error *error);
bool array_refuse_infinite(const Array *array, size_t index, double value, Error *error);
bool array_refuse_outside(const Array *array, size_t index, double value, double low, double high,
                          Error *error);

END_C
