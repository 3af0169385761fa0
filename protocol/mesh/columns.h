// A mesh as the columns `vertices` and `faces`.
#pragma once

#include "kernels/geometry/mesh.h"
#include "protocol/results/result.h"

// Their two rows, and then {0}.
extern const Field MESH_FIELDS[];

// Adds those that are wanted. `vertices` may be NULL, or the positions in full. Both must last as long as the
// result.
bool mesh_add_columns(const Mesh *mesh, const DVec3 *vertices, Result *result, Error *error);
