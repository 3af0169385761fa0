#pragma once

#include "kernels/device/memory.h"

typedef struct SheetJoining {
    uint32_t columns, first;
    DeviceTriangles triangles;
} SheetJoining;

// The two triangles of a cell.
PORTABLE void join_sheet(const SheetJoining *args, uint32_t index) {
    const uint32_t cell = args->first + index, corner = cell + cell / (args->columns - 1);
    const uint32_t below = corner + args->columns;
    const Triangle left = {{corner, below, below + 1}}, right = {{corner, below + 1, corner + 1}};
    args->triangles.at[2 * (size_t)cell] = left;
    args->triangles.at[2 * (size_t)cell + 1] = right;
}
