// The nearest points of a top level, for one slice of points. Ask stream_check_work before trusting them.
#pragma once

#include "kernels/rays/nearest_kernels.h"

// It sets the order itself. With `is_signed`, distances inside the geometry are negative.
void nearest_find(Stream *stream, Seeking seeking, uint32_t count, bool is_signed);

// Some of a grid's points, counted in C order, in scratch memory.
Rows grid_rows(Stream *stream, const PointGrid *grid, uint32_t first, uint32_t count);
