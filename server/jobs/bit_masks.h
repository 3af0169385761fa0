// Columns with a row for each box, instance or ray, such as groups and masks. `rows` names those, for errors.
#pragma once

#include "kernels/arrays/device_array.h"

// A column that was not given passes.
bool column_check_length(const Array *column, const char *name, size_t count, const char *rows, Error *error);

// Also leaves it with 32-bit elements. Engines hold these bits in signed integers too, where -1 means all.
bool column_read_bits(Array *column, const char *name, size_t count, const char *rows, Pool *pool,
                      Error *error);

// In the first step, it does that for a column whose values were only on the device.
bool column_finish_bits(Stream *stream, Arena *arena, DeviceArray *column, const char *name, Error *error);
