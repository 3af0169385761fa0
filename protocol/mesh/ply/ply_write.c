// Binary little-endian PLY, with polygons and colours. Coordinates are doubles when the mesh has an origin.
#include "protocol/mesh/writers.h"

static const char COLOR_PROPERTIES[] =
    "property uchar red\nproperty uchar green\nproperty uchar blue\nproperty uchar alpha\n";

static void write_vertices(const Mesh *mesh, Output *output) {
    const bool doubles = mesh_has_origin(mesh);
    if (!doubles && !mesh->vertex_colors) {
        output_lend(output, mesh->positions, mesh->vertex_count * sizeof(Vec3));
        return;
    }
    for (uint32_t vertex = 0; vertex < mesh->vertex_count && !output->error.code; vertex++) {
        if (doubles) {
            const DVec3 position = mesh_world_position(mesh, vertex);
            output_write(output, &position, sizeof position);
        } else {
            output_write(output, &mesh->positions[vertex], sizeof(Vec3));
        }
        if (mesh->vertex_colors) {
            output_write(output, &mesh->vertex_colors[vertex], sizeof(Color));
        }
    }
}

bool ply_write(const Asset *asset, Pool *scratch, Output *output, Error *error) {
    const Mesh *mesh = &asset->mesh;
    const uint32_t faces = mesh_face_count(mesh);
    bool long_faces = false;
    for (uint32_t polygon = 0; polygon < mesh->polygon_count; polygon++) {
        long_faces |= mesh_face(mesh, polygon).count > UINT8_MAX;
    }
    const bool face_colors = mesh->triangle_colors || mesh->triangle_materials;
    const char *real = mesh_has_origin(mesh) ? "double" : "float";
    const char *header =
        pool_format(scratch, error,
                    "ply\nformat binary_little_endian 1.0\ncomment from facetd\n"
                    "element vertex %u\nproperty %s x\nproperty %s y\nproperty %s z\n%s"
                    "element face %u\nproperty list %s int vertex_indices\n%send_header\n",
                    mesh->vertex_count, real, real, real, mesh->vertex_colors ? COLOR_PROPERTIES : "", faces,
                    long_faces ? "int" : "uchar", face_colors ? COLOR_PROPERTIES : "");
    if (!header) {
        return false;
    }
    output_text(output, header);
    write_vertices(mesh, output);
    for (uint32_t index = 0; index < faces && !output->error.code; index++) {
        const Face face = mesh_face(mesh, index);
        output_write(output, &face.count, long_faces ? sizeof face.count : 1);
        output_write(output, face.vertices, face.count * sizeof *face.vertices);
        if (face_colors) {
            const Color color = asset_triangle_color(asset, face.first_triangle);
            output_write(output, &color, sizeof color);
        }
    }
    return true;
}
