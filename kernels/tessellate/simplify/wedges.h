// A mesh as the simplifier changes it. A wedge is a vertex together with all that a corner at it carries, and
// triangles are made of wedges. A vertex has several along a seam, where parts, colours or UVs differ.
//
// A knife edge is made a seam too. The library measures distances to planes, so it would let a thin flap
// shrink away within its own plane, but it holds a seam to its line.
#pragma once

#include "kernels/tessellate/simplify/surface.h"

// How far a face can be turned against the first at a vertex.
typedef enum Fold { FOLD_NONE, FOLD_CREASE, FOLD_RIDGE, FOLD_KNIFE, FOLD_COUNT } Fold;

typedef struct Wedge {
    uint32_t vertex, part, material;
    uint8_t fold; // the sharpest of its faces. Those of FOLD_KNIFE have a wedge to themselves
    Color color, face_color;
    Vec2 uvs[UV_SET_COUNT];
} Wedge;

typedef struct WedgeMesh {
    const Mesh *given; // which tells what the wedges hold
    Vec3 *positions;
    Wedge *wedges;
    Triangle *triangles;
    size_t vertex_count, wedge_count, triangle_count;
    size_t vertex_capacity, wedge_capacity;
} WedgeMesh;

bool wedges_of_surface(const Surface *surface, const Mesh *given, Pool *pool, WedgeMesh *mesh, Error *error);

// Puts the triangles in the order of their keys, which are below `key_count`, and keeps the order of equals.
bool wedges_sort(WedgeMesh *mesh, const uint32_t *keys, uint32_t key_count, Pool *pool, Error *error);

// Sorts the triangles by part, and makes a mesh of them in `pool`, in that order.
bool wedges_assemble(WedgeMesh *mesh, Pool *pool, Mesh *made, Error *error);

// Collapses can leave four or more faces on an edge where the solid is thin. This gives each further pair of
// faces a vertex of its own on that edge, so that every edge has two and the shape stays as it is. `edges`
// and `twins` are those of the assembled mesh's Topology. The old list of triangles is left as it was.
bool wedges_part_crowded_edges(WedgeMesh *mesh, const uint32_t *edges, uint32_t *twins, Pool *pool,
                               Error *error);
