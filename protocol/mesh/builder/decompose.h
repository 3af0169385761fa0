#pragma once

#include "kernels/asset/rig.h"

// The node that scales, turns and moves as `transform` does, but for any shear, so that a clip can animate
// it.
RigNode rig_node_of_transform(const Transform *transform, int64_t parent);
