// Geometry in host memory, and what its vertices and triangles carry. Materials and the rest of a file are in
// an Asset (kernels/asset/asset.h). A pool owns its arrays, and nothing changes it once it is made.
#pragma once

#include "kernels/maths/vector.h"
#include "kernels/memory/pool.h"

BEGIN_C

typedef struct Triangle {
    uint32_t corners[3]; // vertex numbers, anticlockwise seen from outside
} Triangle;

// sRGB, with straight alpha.
typedef struct Color {
    ALIGNED(4) uint8_t r;
    uint8_t g, b, a;
} Color;

typedef enum UpAxis { UP_X, UP_Y, UP_Z } UpAxis;

typedef struct Part {
    const char *name; // valid UTF-8, perhaps empty
    uint32_t first_triangle, triangle_count;
    uint32_t plate; // of a slicer's project, from 1; or 0
} Part;

// The bitangent is sign x cross(normal, direction), and points along +v.
typedef struct Tangent {
    Vec3 direction; // of length 1, along +u; or zero where the file gives none
    float sign;
} Tangent;

enum { UV_SET_COUNT = 4 };

#define NO_MATERIAL UINT32_MAX

typedef struct Mesh {
    // A vertex lies at origin + its position. The origin is zero unless that would lose detail.
    DVec3 origin;
    uint32_t vertex_count, triangle_count;
    Vec3 *positions;     // finite
    Triangle *triangles; // in file order; none in a point cloud, or in an empty mesh that a job made

    // The faces as the file had them, or none when all were triangles. Polygon p has the vertices
    // polygon_vertices[polygon_starts[p] .. polygon_starts[p + 1]), and its n - 2 triangles start at number
    // polygon_starts[p] - 2 p.
    uint32_t polygon_count;
    uint32_t *polygon_starts, *polygon_vertices;

    // None is empty, and in order they cover the triangles.
    uint32_t part_count;
    Part *parts;

    // Each may be NULL. A colour of alpha 0 means that this vertex or triangle has none.
    Color *vertex_colors;
    Color *triangle_colors;
    Vec2 *uvs;                        // three for each triangle; (0, 0) is an image's bottom left corner
    Vec2 *more_uvs[UV_SET_COUNT - 1]; // the sets after the first, likewise
    uint32_t *triangle_materials;     // in the asset's list, or NO_MATERIAL

    // The file's own, or NULL: one for each vertex, or with `normals_by_corner` three for each triangle.
    Vec3 *normals;     // of length 1, or zero where the file gives none
    Tangent *tangents; // only with normals
    bool normals_by_corner;

    UpAxis up;
    Box bounds; // of the positions that triangles use, or of all in a point cloud
} Mesh;

typedef struct MeshMeasures {
    double area;
    double volume; // signed; it has a meaning when the mesh is closed
    // Both come from checksums of the corners' positions, which take no memory.
    bool closed;  // as many triangles run along each edge one way as the other
    bool doubled; // every triangle is there twice
} MeshMeasures;

// The origin for points within `bounds`. An axis stays at zero unless the points lie far from it for their
// size; then it is a round number among them, so that the offsets of float32 input are exact.
DVec3 mesh_choose_origin(DBox bounds);

// The last step of making a mesh: sets its bounds, and gives it one unnamed part if it has none. One whose
// positions are only on a device keeps the bounds that it has.
bool mesh_finish(Mesh *mesh, Pool *pool, Error *error);

DBox mesh_world_bounds(const Mesh *mesh);
MeshMeasures mesh_measure(const Mesh *mesh);

static inline bool mesh_is_point_cloud(const Mesh *mesh) {
    return mesh->triangle_count == 0 && mesh->vertex_count > 0;
}

static inline Vec2 *mesh_uv_set(const Mesh *mesh, uint32_t set) {
    return set == 0 ? mesh->uvs : mesh->more_uvs[set - 1];
}

// How long `normals` and `tangents` are.
static inline size_t mesh_normal_count(const Mesh *mesh) {
    return mesh->normals_by_corner ? 3 * (size_t)mesh->triangle_count : mesh->vertex_count;
}

static inline DVec3 mesh_world_position(const Mesh *mesh, uint32_t vertex) {
    return dvec3_add(mesh->origin, vec3_widen(mesh->positions[vertex]));
}

END_C
