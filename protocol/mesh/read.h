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

// The same, with how far the triangles of a STEP file may lie from its surfaces, in its unit; 0 for the
// usual.
bool mesh_read_within(Bytes file, double tolerance, const Limits *limits, Pool *pool, Asset *asset,
                      Error *error);

// An inline mesh. All but `vertices` may be NULL, and with no faces it is a point cloud.
typedef struct MeshArrays {
    const Array *vertices;    // N x 3
    const Array *faces;       // M x K, K >= 3
    const json_t *face_lists; // or else a JSON array of arrays of any lengths
    const Array *colors;      // 3 or 4 for each vertex, or else for each face
} MeshArrays;

bool mesh_from_arrays(const MeshArrays *arrays, const Limits *limits, Pool *pool, Asset *asset, Error *error);

END_C
