// Between meshes and subdivision: what a cage is made from, and what the result keeps of the original.
#pragma once

#include "kernels/tessellate/subdivision/subdivision.h"

BEGIN_C

// Sets the spec's points and faces, for its scheme: the file's own polygons, or for Loop their triangles.
void subdivision_take_faces(SubdivisionSpec *spec, const Mesh *mesh);

// Adds the mesh's UVs and vertex colours.
bool subdivision_take_looks(SubdivisionSpec *spec, const DeviceMesh *mesh, Pool *pool, Error *error);

// Sets how many quads `made` has, and returns their corners, in scratch memory. Loop's scheme makes none.
DeviceU32 subdivision_list_quads(const Subdivision *subdivision, const SubdivisionSpec *spec, Stream *stream,
                                 Mesh *made);

// For each given face and one more, the first triangle that it made; or NULL.
const uint32_t *subdivision_first_triangles(const Subdivision *subdivision, const SubdivisionSpec *spec,
                                            Stream *stream, Pool *pool, Error *error);

// Gives `made`, which has the subdivision's counts, the starts of its quads and the original's parts, face
// colours and materials. It shares names, materials and textures with the original.
bool subdivision_dress_mesh(const SubdivisionSpec *spec, const Mesh *original, const uint32_t *first_made,
                            Pool *pool, Mesh *made, Error *error);

END_C
