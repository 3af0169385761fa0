// Edits to a copy of an asset, on the host. The copy shares its arrays with the original, so each edit puts
// the arrays that it changes in `pool` and writes to no others.
#pragma once

#include "kernels/asset/asset.h"

// Keeps the parts that are flagged, of which there is at least one. The vertices and their numbers stay, so
// the asset can still be posed.
bool asset_keep_parts(Asset *asset, const bool *kept, Pool *pool, Error *error);

// Drops the vertices that no triangle uses, and the rig.
bool asset_drop_unused_vertices(Asset *asset, Pool *pool, Error *error);

// Moves the mesh and the lights by a transform that is not singular, and drops the rig. Under a mirroring the
// faces are wound the other way, so that they still face outwards.
bool asset_transform(Asset *asset, const Transform *transform, Pool *pool, Error *error);
