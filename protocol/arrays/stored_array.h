// The form in which the store keeps an array: an npy file, followed by the array's affine if it has one.
#pragma once

#include "kernels/arrays/array.h"
#include "protocol/results/output.h"

// The array's data must last as long as the output.
bool stored_array_write(const Array *array, Output *output, Error *error);

// The array points into `file` or `pool`.
bool stored_array_read(Bytes file, Pool *pool, Array *array, Error *error);
