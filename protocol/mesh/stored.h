// The form in which the store keeps a mesh: decoded, versioned and checksummed.
#pragma once

#include "kernels/geometry/mesh.h"
#include "protocol/results/output.h"

// Equal meshes give equal bytes. The mesh must last as long as the output.
bool stored_mesh_write(const Mesh *mesh, Output *output, Error *error);

// The mesh points into `file`, which is aligned to 16 bytes and must outlast it. Damage is ERROR_UNREADABLE,
// and a newer version ERROR_UNSUPPORTED.
bool stored_mesh_read(Bytes file, Pool *pool, Mesh *mesh, Error *error);
