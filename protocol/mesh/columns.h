// A mesh as the columns `vertices` and `faces`.
#pragma once

#include "kernels/geometry/mesh.h"
#include "protocol/results/result.h"

// Their two rows, and then {0}.
extern const Field MESH_FIELDS[];

// Adds those that are wanted. The mesh must last as long as the result.
bool mesh_add_columns(const Mesh *mesh, Result *result, Error *error);
