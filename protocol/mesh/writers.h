// The writer of each format, and the views of a mesh that they share.
#pragma once

#include "kernels/asset/asset.h"
#include "protocol/results/output.h"

// `scratch` is cleared when the writer returns. Errors of the output are left in it.
typedef bool MeshWriter(const Asset *asset, Pool *scratch, Output *output, Error *error);

MeshWriter stl_write, ply_write, obj_write, glb_write;

// A polygon, or a triangle of a mesh that has none.
typedef struct Face {
    const uint32_t *vertices;
    uint32_t count, first_triangle;
} Face;

static inline uint32_t mesh_face_count(const Mesh *mesh) {
    return mesh->polygon_count ? mesh->polygon_count : mesh->triangle_count;
}

static inline Face mesh_face(const Mesh *mesh, uint32_t face) {
    if (mesh->polygon_count == 0) {
        return (Face){mesh->triangles[face].corners, 3, face};
    }
    const uint32_t start = mesh->polygon_starts[face];
    return (Face){mesh->polygon_vertices + start, mesh->polygon_starts[face + 1] - start, start - 2 * face};
}

static inline uint32_t mesh_triangle_material(const Mesh *mesh, uint32_t triangle) {
    return mesh->triangle_materials ? mesh->triangle_materials[triangle] : NO_MATERIAL;
}

// The triangle's own colour, or else its material's, for formats that have no materials.
static inline Color asset_triangle_color(const Asset *asset, uint32_t triangle) {
    const Mesh *mesh = &asset->mesh;
    if (mesh->triangle_colors && mesh->triangle_colors[triangle].a > 0) {
        return mesh->triangle_colors[triangle];
    }
    const uint32_t material = mesh_triangle_material(mesh, triangle);
    return material == NO_MATERIAL ? (Color){0} : material_srgb(&asset->materials[material]);
}

static inline bool mesh_has_origin(const Mesh *mesh) {
    return dvec3_largest(mesh->origin) > 0;
}
