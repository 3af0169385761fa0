// A second tree for a mesh of long, thin triangles, over their pieces. See Tree.split_root.
#pragma once

#include "kernels/bvh/hierarchy.h"
#include "kernels/bvh/leaves.h"

typedef struct Pieces {
    HierarchySource source; // its count is 0 if cutting would not pay
    DeviceU32 triangles;    // by piece
} Pieces;

// `whole` has the mesh's bounds, triangle count and parts. The pieces are in scratch memory.
Pieces pieces_cut(Stream *stream, const LeafPacking *mesh, const HierarchySource *whole);

// Replaces the tree, which is all that `arena` has taken since the mark, by one with the pieces' tree too.
bool pieces_add_tree(Stream *stream, Arena *arena, ScratchMark before_tree, const LeafPacking *mesh,
                     const Pieces *pieces, Tree *tree, Error *error);
