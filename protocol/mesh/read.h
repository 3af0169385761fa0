// Mesh files in. The format is told from the content.
#pragma once

#include <jansson.h>

#include "kernels/arrays/array.h"
#include "kernels/asset/asset.h"
#include "kernels/base/bytes.h"
#include "kernels/base/limits.h"

BEGIN_C

// Raise it when a file comes to be read differently. An upload that an earlier version stored is then read
// again when it is uploaded again.
enum { MESH_READER_VERSION = 2 };

// `pool` owns the asset, which keeps no pointer into `file`, and holds nothing else of any size afterwards.
bool mesh_read(Bytes file, const Limits *limits, Pool *pool, Asset *asset, Error *error);

// An inline mesh: `vertices` is N x 3. Its faces are either `faces` (M x K, K >= 3) or, where that is NULL,
// `face_lists`, a JSON array of arrays of any lengths.
bool mesh_from_arrays(const Array *vertices, const Array *faces, const json_t *face_lists,
                      const Limits *limits, Pool *pool, Asset *asset, Error *error);

END_C
