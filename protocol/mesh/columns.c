#include "protocol/mesh/columns.h"

const Field MESH_FIELDS[] = {
    {"vertices", DTYPE_FLOAT64, "V,3", .help = "The positions."},
    {"faces", DTYPE_INT32, "F,3", .help = "The triangles' vertices, anticlockwise seen from outside."},
    {0},
};

static bool add_vertices(const Mesh *mesh, Result *result, Error *error) {
    DVec3 *column = RESULT_COLUMN(result, "vertices", error, mesh->vertex_count, 3);
    for (uint32_t vertex = 0; column && vertex < mesh->vertex_count; vertex++) {
        column[vertex] = mesh_world_position(mesh, vertex);
    }
    return column != NULL;
}

bool mesh_add_columns(const Mesh *mesh, Result *result, Error *error) {
    const Array faces = {DTYPE_INT32,
                         2,
                         {mesh->triangle_count, 3},
                         .data = mesh->triangles ? (const void *)mesh->triangles : ""};
    return (!result_wants(result, "faces") || result_adopt(result, "faces", &faces, error)) &&
           (!result_wants(result, "vertices") || add_vertices(mesh, result, error));
}
