// A mesh's tree on a device. It is in the space of Mesh.positions, and needs nothing else of the mesh.
#pragma once

#include "kernels/bvh/node.h"
#include "kernels/geometry/device_mesh.h"

BEGIN_C

// No coordinate may lie further from its origin, so that box tests cannot overflow.
#define TREE_REACH 1e24

// So that the rows of its leaves can be counted in 32 bits.
enum { TREE_MOST_TRIANGLES = 1 << 30 };

// The largest of a box's coordinates.
PORTABLE float box_reach(Box box) {
    return max_f32(vec3_largest(box.min), vec3_largest(box.max));
}

// A triangle, stored by axis: a ray turns it into its own frame by the order in which it loads the rows.
typedef struct LeafRow {
    ALIGNED(16) float a;
    float b, c;
    uint32_t triangle; // its number in the mesh
} LeafRow;

typedef struct Leaf {
    LeafRow rows[3];
} Leaf;

DEVICE_POINTER(DeviceLeaves, Leaf);

typedef struct Corners {
    Vec3 a, b, c;
} Corners;

PORTABLE Leaf leaf_of(Corners corners, uint32_t triangle) {
    const Leaf leaf = {{{corners.a.x, corners.b.x, corners.c.x, triangle},
                        {corners.a.y, corners.b.y, corners.c.y, triangle},
                        {corners.a.z, corners.b.z, corners.c.z, triangle}}};
    return leaf;
}

PORTABLE Corners leaf_corners(const Leaf *leaf) {
    const LeafRow x = leaf->rows[0], y = leaf->rows[1], z = leaf->rows[2];
    const Corners corners = {{x.a, y.a, z.a}, {x.b, y.b, z.b}, {x.c, y.c, z.c}};
    return corners;
}

PORTABLE uint32_t leaf_triangle(const Leaf *leaf) {
    return leaf->rows[0].triangle;
}

// A point cloud's tree has these in the memory of its leaves, three to a Leaf, and its nodes count them
// singly.
typedef struct PointLeaf {
    ALIGNED(16) Vec3 centre;
    uint32_t number; // in the cloud; or NO_POINT, for a copy that fills up the last Leaf
} PointLeaf;

#define NO_POINT UINT32_MAX
#define SMALLEST_RADIUS 1e-24

// The most device memory that building a cloud's tree takes for a point, beside its position.
enum { POINT_TREE_BYTES = 68 };

PORTABLE uint32_t point_leaf_count(uint32_t point_count) {
    return (uint32_t)divide_up(point_count, SLOT_LEAVES) * SLOT_LEAVES;
}

PORTABLE const PointLeaf *point_leaf(const Leaf *leaves, uint32_t index) {
    return (const PointLeaf *)leaves + index;
}

typedef enum TreeKind {
    TREE_WHOLE,    // one root, node 0
    TREE_BY_PARTS, // node p is the root of part p
    TREE_BALANCED, // whole, and as a mesh gets it whose own tree would be too deep: to compare answers with
} TreeKind;

typedef struct Tree {
    DeviceNodes nodes;
    // One for each triangle, in no fixed order, except that a root's leaves take the places of its triangles:
    // those of a part are first_triangle to first_triangle + triangle_count.
    DeviceLeaves leaves;
    DeviceBoxes root_bounds; // exact for triangles
    uint32_t node_count, leaf_count, root_count;
    // A mesh of long, thin triangles has a second tree, over their pieces, whose nodes and leaves follow
    // those counted above. Its roots start here; 0 if there is none. It holds a triangle once for each piece.
    uint32_t split_root;
    float radius; // of a point cloud's spheres, which its boxes hold; 0 for triangles
} Tree;

// What lasts goes in `arena`, which is not the stream's scratch. `pool` is for passing host memory.
bool tree_build(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, TreeKind kind, Tree *tree,
                Error *error);

END_C
