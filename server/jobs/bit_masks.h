// Columns with a row for each box, instance or ray, such as groups and masks. `rows` names those, for errors.
#pragma once

#include "kernels/arrays/array.h"

// A column that was not given passes.
bool column_check_length(const Array *column, const char *name, size_t count, const char *rows, Error *error);

// Also leaves it with 32-bit elements. Engines hold these bits in signed integers too, where -1 means all.
bool column_read_bits(Array *column, const char *name, size_t count, const char *rows, Pool *pool,
                      Error *error);
