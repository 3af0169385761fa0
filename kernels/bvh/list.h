#pragma once

#include "kernels/bvh/cluster.h"
#include "kernels/bvh/collapse.h"
#include "kernels/bvh/leaves.h"
#include "kernels/bvh/placing.h"
#include "kernels/device/kernel.h"

KERNEL(tree_box_triangles, LeafPacking)
KERNEL(tree_key, Keying)
TUNED_KERNEL(tree_cluster, Clustering)
KERNEL(tree_collapse, Collapsing)
KERNEL(tree_pack_leaves, LeafPacking)
KERNEL(top_level_survey, Placing)
KERNEL(top_level_place, Placing)
