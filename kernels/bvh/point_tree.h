// The part of tree_build that is for point clouds.
#pragma once

#include "kernels/bvh/tree.h"

// The cloud is on the device, and within a tree's limits. It leaves some scratch memory taken.
bool point_tree_build(Stream *stream, Arena *arena, const DeviceMesh *cloud, Tree *tree, Error *error);
