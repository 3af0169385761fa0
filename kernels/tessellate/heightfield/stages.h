// What the files of this folder ask of each other.
#pragma once

#include "kernels/tessellate/heightfield/heightfield.h"
#include "kernels/tessellate/heightfield/list.h"

// sample.c. Fills a slice of the grid; after the last, the grid is complete.
bool heightfield_sample(Heightfield *field, Stream *stream, Error *error);

// assemble.c
typedef struct MeshSize {
    uint32_t kept_faces, triangles;
} MeshSize;
Underside heightfield_underside(const Heightfield *field);
MeshSize heightfield_mesh_size(const Heightfield *field, Stream *stream);

// refine.c. The arguments for a scan of every face, or of every kept one, and how many patches it has.
Scan heightfield_plan_scan(const Heightfield *field, Stream *stream, bool kept_only, uint32_t *patch_count);
