// A grid of vertices as a mesh. Seen from above, its columns run east and its rows south.
#pragma once

#include "kernels/geometry/device_mesh.h"
#include "kernels/simulate/pace.h"

// Of at least 2 x 2.
static inline uint64_t sheet_triangle_count(uint32_t rows, uint32_t columns) {
    return 2 * (uint64_t)(rows - 1) * (columns - 1);
}

// Passes that fill `host`, and give `mesh` its triangles and room for its positions, row after row.
void sheet_make(Stream *stream, Pace *pace, Arena *arena, uint32_t rows, uint32_t columns, Mesh *host,
                DeviceMesh *mesh);
