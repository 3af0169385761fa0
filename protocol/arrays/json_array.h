// Arrays as nested JSON lists.
#pragma once

#include <jansson.h>

#include "kernels/arrays/array.h"
#include "protocol/results/output.h"

// Gives int64 if every value is an integer, and else float64. null is NaN; "inf" and "-inf" are infinities.
bool array_from_json(const json_t *lists, Pool *pool, Array *array, Error *error);

// Infinities and NaNs become null.
void array_write_json(const Array *array, Output *output);
