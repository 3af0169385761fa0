// A scalar field on a grid: a volume in device memory, or a formula that is evaluated where it is needed.
//
// The grid's axes are in memory order, the fastest first: column, row, layer. They are x, y, z, or the
// reverse if it is mirrored.
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/device/memory.h"
#include "kernels/maths/formula.h"

typedef struct GridPoint {
    uint32_t column, row, layer;
} GridPoint;

typedef struct ScalarField {
    GridPoint size;
    bool mirrored;
    bool has_rim;          // the outermost points have no samples, and are NaN
    DVec3 origin, spacing; // in the world's axes
    double level;
    double sign; // 1 if the inside is below the level, -1 if above

    DeviceU8 samples;
    DType dtype;     // of the samples: uint8, int16, uint16, float32 or float64
    Formula formula; // in x, y and z; used if it has steps
} ScalarField;

// Corner c of the cell whose lowest corner is `point`, as in cases.h.
PORTABLE GridPoint grid_corner(GridPoint point, uint32_t corner) {
    const GridPoint moved = {point.column + (corner & 1), point.row + (corner >> 1 & 1),
                             point.layer + (corner >> 2)};
    return moved;
}

PORTABLE GridPoint grid_less(GridPoint point, uint32_t count) {
    const GridPoint less = {point.column - count, point.row - count, point.layer - count};
    return less;
}

PORTABLE size_t grid_index(GridPoint size, GridPoint point) {
    return ((size_t)point.layer * size.row + point.row) * size.column + point.column;
}

// Where a place on the grid, counted in samples, lies if the first sample lies at `first`.
PORTABLE DVec3 field_locate(const ScalarField *field, DVec3 first, DVec3 place) {
    return dvec3(fma(field->mirrored ? place.z : place.x, field->spacing.x, first.x),
                 fma(place.y, field->spacing.y, first.y),
                 fma(field->mirrored ? place.x : place.z, field->spacing.z, first.z));
}

PORTABLE double field_evaluate(const ScalarField *field, GridPoint point) {
    const DVec3 at = field_locate(field, field->origin, dvec3(point.column, point.row, point.layer));
    const double variables[3] = {at.x, at.y, at.z};
    return formula_evaluate(&field->formula, variables);
}

PORTABLE double field_load(const ScalarField *field, DType dtype, size_t index) {
    const void *samples = field->samples.at;
    switch (dtype) {
    case DTYPE_UINT8:
        return ((const uint8_t *)samples)[index];
    case DTYPE_INT16:
        return ((const int16_t *)samples)[index];
    case DTYPE_UINT16:
        return ((const uint16_t *)samples)[index];
    case DTYPE_FLOAT32:
        return ((const float *)samples)[index];
    default:
        return ((const double *)samples)[index];
    }
}

// Positive inside. So a value equal to the level is outside, and so is a NaN.
PORTABLE double field_depth_of(const ScalarField *field, double value) {
    return (field->level - value) * field->sign;
}

PORTABLE double field_depth(const ScalarField *field, GridPoint point) {
    // A point on the near rim wraps around, and so is past the size too.
    const GridPoint size = grid_less(field->size, 2 * field->has_rim), at = grid_less(point, field->has_rim);
    if (at.column >= size.column || at.row >= size.row || at.layer >= size.layer) {
        return NAN;
    }
    return field_depth_of(field, field->formula.step_count
                                     ? field_evaluate(field, point)
                                     : field_load(field, field->dtype, grid_index(size, at)));
}
