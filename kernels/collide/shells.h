// What treating instances as solids needs to know of their meshes: a vertex of each connected shell, and
// whether the surface is closed. It is found on the host, in linear time.
#pragma once

#include "kernels/collide/containment.h"

typedef struct Anchors {
    AnchorRange *ranges; // by instance
    Vec3 *points;
    uint32_t point_count;
    uint32_t open_count, first_open; // of the instances with an edge that has an odd number of faces
} Anchors;

// The meshes' positions and triangles must be in host memory.
bool anchors_find(const Geometry *geometry, Pool *pool, Anchors *anchors, Error *error);
