// The mesh, in host memory. A pool owns its arrays, and nothing changes it once it is made.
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
} Part;

// Rows run from the top down. UV (0, 0) is the bottom left corner, and the image repeats.
typedef struct Texture {
    uint32_t width, height;
    Color *texels;
} Texture;

typedef struct Material {
    Color color;     // multiplies the texture
    int32_t texture; // or -1
} Material;

#define NO_MATERIAL UINT32_MAX

typedef struct Mesh {
    // A vertex lies at origin + its position. The origin is zero unless that would lose detail.
    DVec3 origin;
    uint32_t vertex_count, triangle_count;
    Vec3 *positions;     // finite
    Triangle *triangles; // in file order; at least one, unless a job made the mesh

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
    Vec2 *uvs;                    // three for each triangle
    uint32_t *triangle_materials; // or NO_MATERIAL
    uint32_t material_count, texture_count;
    Material *materials;
    Texture *textures;

    UpAxis up;
    const char *unit; // as the file names it ("millimeter"), or NULL
    uint32_t warning_count;
    const char **warnings;

    Box bounds; // of the positions that triangles use
} Mesh;

typedef struct MeshMeasures {
    double area;
    double volume; // signed; it has a meaning when the mesh is closed
} MeshMeasures;

// The origin for points within `bounds`. An axis stays at zero unless the points lie far from it for their
// size; then it is a round number among them, so that the offsets of float32 input are exact.
DVec3 mesh_choose_origin(DBox bounds);

// The last step of making a mesh: sets its bounds, and gives it one unnamed part if it has none.
bool mesh_finish(Mesh *mesh, Pool *pool, Error *error);

DBox mesh_world_bounds(const Mesh *mesh);
MeshMeasures mesh_measure(const Mesh *mesh);

static inline DVec3 mesh_world_position(const Mesh *mesh, uint32_t vertex) {
    return dvec3_add(mesh->origin, vec3_widen(mesh->positions[vertex]));
}

END_C
