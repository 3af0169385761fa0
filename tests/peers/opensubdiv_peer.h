// OpenSubdiv's uniform refinement, to check and time ours against.
#pragma once

#include "kernels/tessellate/subdivision/subdivision.h"

BEGIN_C

typedef struct PeerSurface {
    uint32_t vertex_count, face_count;
    Vec3 *positions;
    uint32_t *corners; // four for each face, or three with Loop
    double seconds;    // from the cage to the last level's positions
} PeerSurface;

// Takes the cage as it is: no welding, and no displacement. `pool` owns the surface.
bool opensubdiv_refine(const SubdivisionSpec *spec, Pool *pool, PeerSurface *surface, Error *error);

// The greatest distance along an axis between a vertex of ours and its counterpart, or infinity if the two
// meshes are not made of the same faces. The numbers of vertices and the order of faces may differ.
double opensubdiv_distance(const PeerSurface *theirs, const SubdivisionSpec *spec, const Vec3 *positions,
                           uint32_t vertex_count, const Triangle *triangles, uint32_t triangle_count);

END_C
