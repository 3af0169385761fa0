#pragma once

#include "kernels/bvh/cluster.h"
#include "kernels/bvh/collapse.h"
#include "kernels/bvh/leaves.h"
#include "kernels/bvh/placing.h"
#include "kernels/bvh/point_leaves.h"
#include "kernels/device/kernel.h"

KERNEL(tree_box_triangles, LeafPacking)
KERNEL(tree_key, Keying)
TUNED_KERNEL(tree_cluster, Clustering)
KERNEL(tree_collapse, Collapsing)
KERNEL(tree_pack_leaves, LeafPacking)
KERNEL(tree_key_points, PointPacking)
KERNEL(tree_space_points, PointPacking)
KERNEL(tree_box_points, PointPacking)
KERNEL(tree_pack_points, PointPacking)
KERNEL(tree_open_runs, PointPacking)
KERNEL(top_level_survey, Placing)
KERNEL(top_level_place, Placing)
