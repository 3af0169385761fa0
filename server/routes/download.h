// A stored mesh as a download asks for it: cut, posed, moved and turned, in that order.
#pragma once

#include "protocol/parameters/placement.h"

typedef struct MeshEdits {
    PartChoice kept;
    PoseChoice pose;
    TransformParam transform;
    int up; // an UpAxis, or -1
} MeshEdits;

bool mesh_edits_given(const MeshEdits *edits);

// `asset` is a copy of the stored one, whose arrays are never written. New arrays go in `pool`.
bool mesh_edits_apply(const MeshEdits *edits, Asset *asset, Pool *pool, Error *error);
