#include "kernels/simulate/sheet.h"

#include "kernels/simulate/list.h"

void sheet_make(Stream *stream, Pace *pace, Arena *arena, uint32_t rows, uint32_t columns, Mesh *host,
                DeviceMesh *mesh) {
    const uint32_t triangles = (uint32_t)sheet_triangle_count(rows, columns);
    if (pace_once(pace)) {
        *host = (Mesh){.vertex_count = rows * columns, .triangle_count = triangles, .up = UP_Z};
        *mesh = (DeviceMesh){.host = host};
        ARENA_NEW(stream, arena, mesh->positions, host->vertex_count);
        ARENA_NEW(stream, arena, mesh->triangles, triangles);
    }
    for (Span span; pace_next(pace, triangles / 2, 2 * sizeof(Triangle) * COST_OF_A_BYTE, &span);) {
        launch_join_sheet(stream, span.count,
                          &(SheetJoining){columns, (uint32_t)span.first, mesh->triangles});
    }
}
