#pragma once

#include "kernels/broadphase/tree.h"
#include "kernels/device/stream.h"

// Builds the tree in `arena`. Its leaves carry `labels`, or without them the rows' numbers. A box with a NaN,
// or whose min is above its max, is ERROR_INVALID with the first such row.
bool box_tree_build(Stream *stream, Arena *arena, const BoxSet *boxes, DeviceU32 labels, BoxTree *tree,
                    Error *error);
