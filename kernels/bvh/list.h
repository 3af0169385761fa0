#pragma once

#include "kernels/bvh/cluster.h"
#include "kernels/bvh/collapse.h"
#include "kernels/bvh/leaves.h"
#include "kernels/bvh/placing.h"
#include "kernels/bvh/point_leaves.h"
#include "kernels/bvh/splitting_kernels.h"
#include "kernels/device/kernel.h"

KERNEL(tree_box_triangles, LeafPacking)
KERNEL(tree_key, Keying)
TUNED_KERNEL(tree_cluster, Clustering)
KERNEL(tree_collapse, Collapsing)
KERNEL(tree_pack_leaves, LeafPacking)
KERNEL(tree_sample_areas, Splitting)
KERNEL(tree_count_pieces, Splitting)
KERNEL(tree_cut_pieces, Splitting)
KERNEL(tree_start_parts, Splitting)
KERNEL(tree_append_nodes, Appending)
KERNEL(tree_append_leaves, Appending)
KERNEL(tree_key_points, PointPacking)
KERNEL(tree_space_points, PointPacking)
KERNEL(tree_box_points, PointPacking)
KERNEL(tree_pack_points, PointPacking)
KERNEL(tree_open_runs, PointPacking)
KERNEL(top_level_survey, Placing)
KERNEL(top_level_place, Placing)
