// Columns of a result as a point cloud, in binary little-endian PLY.
#pragma once

#include "kernels/arrays/array.h"
#include "protocol/results/output.h"

// Values that each point has.
typedef struct PointProperty {
    const char *const *names; // one for each of a row's values, and then NULL
    DType dtype;              // float32, float64 or int32
    const void *rows;
} PointProperty;

// The first property is the position, in float64. Rows where that is NaN are left out.
bool point_cloud_write(const PointProperty *properties, size_t property_count, size_t row_count,
                       Output *output, Error *error);
