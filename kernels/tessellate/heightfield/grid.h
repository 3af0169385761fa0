// The samples of a height field. Vertices are samples, so all geometry is done on whole numbers, exactly.
#pragma once

#include "kernels/device/memory.h"

// With these, a packed point fits 32 bits and twice a triangle's area fits 31.
enum { GRID_MAX_SIDE = 1 << 24, GRID_MAX_SAMPLES = 1 << 30 };

// Where the samples lie along x or y.
typedef struct GridAxis {
    uint32_t count; // at least 2
    double first, last, step;
} GridAxis;

typedef enum SampleRole {
    SAMPLE_FREE,     // a vertex if the error asks for it
    SAMPLE_REQUIRED, // must yet become a vertex: it is on a hole's rim, or on a locked border
    SAMPLE_UNUSED,   // no whole cell has it as a corner
} SampleRole;

typedef struct Grid {
    GridAxis x, y;
    uint32_t x_bits;   // of a packed point
    DeviceF64 heights; // by rising y, then rising x; NaN in holes
    DeviceU8 roles;    // a SampleRole for each; NULL when all are free
    bool has_holes;
    bool relative; // errors are divided by |height| + 1

    // The mesh's float32 form: its origin, and the most that rounding moves a sample along x and y, in cells.
    DVec3 origin;
    double x_rounding, y_rounding;
} Grid;

typedef struct GridPoint {
    int32_t x, y;
} GridPoint;

PORTABLE double axis_coordinate(const GridAxis *axis, uint32_t index) {
    return index + 1 == axis->count ? axis->last : axis->first + index * axis->step;
}

// How far `value` moves when it is kept as a float32 offset from `origin`.
PORTABLE double offset_rounding(double value, double origin) {
    return fabs(origin + (double)(float)(value - origin) - value);
}

PORTABLE GridPoint grid_point(int32_t x, int32_t y) {
    const GridPoint point = {x, y};
    return point;
}

PORTABLE uint32_t grid_pack(const Grid *grid, GridPoint point) {
    return (uint32_t)point.y << grid->x_bits | (uint32_t)point.x;
}

PORTABLE GridPoint grid_unpack(const Grid *grid, uint32_t packed) {
    return grid_point((int32_t)(packed & ((1U << grid->x_bits) - 1)), (int32_t)(packed >> grid->x_bits));
}

PORTABLE uint32_t grid_index(const Grid *grid, GridPoint point) {
    return (uint32_t)point.y * grid->x.count + (uint32_t)point.x;
}

PORTABLE double grid_height(const Grid *grid, GridPoint point) {
    return grid->heights.at[grid_index(grid, point)];
}

// Whether the cell whose lowest corner is (x, y) has all four of its samples.
PORTABLE bool grid_cell_is_whole(const Grid *grid, int32_t x, int32_t y) {
    const double *low = &grid->heights.at[grid_index(grid, grid_point(x, y))], *high = low + grid->x.count;
    return !isnan(low[0] + low[1] + high[0] + high[1]);
}

// Twice the triangle's area: positive when it turns anticlockwise.
PORTABLE int32_t twice_area(GridPoint a, GridPoint b, GridPoint c) {
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

PORTABLE int64_t squared_distance(GridPoint a, GridPoint b) {
    return (int64_t)(a.x - b.x) * (a.x - b.x) + (int64_t)(a.y - b.y) * (a.y - b.y);
}

// Whether `point` is strictly inside the circle through the anticlockwise a, b and c.
PORTABLE bool in_circle(GridPoint a, GridPoint b, GridPoint c, GridPoint point) {
    return (__int128)squared_distance(a, point) * twice_area(point, b, c) +
               (__int128)squared_distance(b, point) * twice_area(point, c, a) +
               (__int128)squared_distance(c, point) * twice_area(point, a, b) >
           0;
}
