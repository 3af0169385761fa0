// Mesh files in. The format is told from the content.
#pragma once

#include <jansson.h>

#include "kernels/arrays/array.h"
#include "kernels/base/bytes.h"
#include "kernels/base/limits.h"
#include "kernels/geometry/mesh.h"

BEGIN_C

// `pool` owns the mesh, which keeps no pointer into `file`, and holds nothing else of any size afterwards.
bool mesh_read(Bytes file, const Limits *limits, Pool *pool, Mesh *mesh, Error *error);

// An inline mesh: `vertices` is N x 3. Its faces are either `faces` (M x K, K >= 3) or, where that is NULL,
// `face_lists`, a JSON array of arrays of any lengths.
bool mesh_from_arrays(const Array *vertices, const Array *faces, const json_t *face_lists,
                      const Limits *limits, Pool *pool, Mesh *mesh, Error *error);

END_C
