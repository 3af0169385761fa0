// A mesh's triangles on their way into a tree.
#pragma once

#include "kernels/bvh/tree.h"

typedef struct LeafPacking {
    DeviceVec3 positions;
    DeviceTriangles triangles;
    DeviceBoxes boxes;    // by triangle
    DeviceU32 leaf_items; // by leaf
    DeviceLeaves leaves;
} LeafPacking;

PORTABLE Corners source_corners(const LeafPacking *mesh, uint32_t triangle) {
    const Triangle own = mesh->triangles.at[triangle];
    const Corners corners = {mesh->positions.at[own.corners[0]], mesh->positions.at[own.corners[1]],
                             mesh->positions.at[own.corners[2]]};
    return corners;
}

PORTABLE void tree_box_triangles(const LeafPacking *args, uint32_t triangle) {
    const Corners corners = source_corners(args, triangle);
    const Box box = {vec3_min(vec3_min(corners.a, corners.b), corners.c),
                     vec3_max(vec3_max(corners.a, corners.b), corners.c)};
    args->boxes.at[triangle] = box;
}

PORTABLE void tree_pack_leaves(const LeafPacking *args, uint32_t index) {
    const uint32_t triangle = args->leaf_items.at[index];
    args->leaves.at[index] = leaf_of(source_corners(args, triangle), triangle);
}
