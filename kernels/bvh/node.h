// A tree node holds eight children in 80 bytes, with their boxes rounded outwards to an 8-bit grid. The
// layout is from Ylitie, Karras and Laine, "Efficient incoherent ray traversal on GPUs through compressed
// wide BVHs" (2017).
//
// Each of the eight slots is empty, holds another node, or holds a few leaves. A leaf is a triangle, or an
// instance in a top-level tree. Bit k of a slot's number says on which side of the node's centre the child
// tends to lie along axis k, so a ray's direction gives a front-to-back order without sorting.
#pragma once

#include "kernels/device/memory.h"

// Before a loop over a node's slots, so that the arrays that it indexes stay in registers.
#if defined(__CUDA_ARCH__)
#define UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__)
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 8")
#endif

enum {
    NODE_WIDTH = 8,
    SLOT_LEAVES = 3, // the most in one slot
    TREE_DEPTH = 32, // the most nodes from a root to a leaf, by construction
    NODE_INNER_BITS = 0xFF,
};

// Of a grid, so that its reciprocal is finite.
#define FINEST_STEP 0x1p-120F

typedef struct Node {
    ALIGNED(16) Vec3 corner; // of the grid
    // Bit s: slot s holds a node. Bits 8 + 3 s to 10 + 3 s: one for each leaf that it holds.
    uint32_t contents;
    // The children follow each other in the order of those bits.
    uint32_t first_node, first_leaf;
    // The upper halves of four floats: the grid's step along each axis, and then its longest side.
    uint32_t lengths[2];
    // The slots' boxes in steps from the corner, a byte a plane. A word has two slots' lows and then their
    // highs.
    uint32_t planes[3][NODE_WIDTH / 2];
} Node;

DEVICE_POINTER(DeviceNodes, Node);

enum { NODE_SIDE = 3 };

// The step along an axis, or else the NODE_SIDE.
PORTABLE float node_length(const Node *node, int which) {
    return f32_of_bits(which % 2 ? node->lengths[which / 2] & 0xFFFF0000 : node->lengths[which / 2] << 16);
}

// The bits of `contents` that belong to a slot.
PORTABLE uint32_t slot_bits(uint32_t slot) {
    return 1U << slot | 7U << (NODE_WIDTH + SLOT_LEAVES * slot);
}

PORTABLE uint32_t lowest_bit(uint32_t bits) {
    return bits & (0 - bits);
}

PORTABLE bool node_slot_is_empty(const Node *node, uint32_t slot) {
    return !(node->contents & slot_bits(slot));
}

PORTABLE bool node_slot_is_inner(const Node *node, uint32_t slot) {
    return node->contents >> slot & 1;
}

// The index of the node in an inner slot.
PORTABLE uint32_t node_child(const Node *node, uint32_t slot) {
    return node->first_node + count_ones(node->contents & ((1U << slot) - 1));
}

// A slot's leaves follow each other from this index on.
PORTABLE uint32_t node_first_leaf(const Node *node, uint32_t slot) {
    return node->first_leaf + count_ones(node->contents >> NODE_WIDTH & ((1U << SLOT_LEAVES * slot) - 1));
}

PORTABLE uint32_t node_leaf_count(const Node *node, uint32_t slot) {
    return count_ones(node->contents >> (NODE_WIDTH + SLOT_LEAVES * slot) & 7);
}

// Where a slot's low or high plane lies in its word.
PORTABLE uint32_t plane_shift(uint32_t slot, bool high) {
    return 8 * (slot % 2) + 16 * high;
}

PORTABLE float node_plane_steps(const Node *node, int axis, uint32_t slot, bool high) {
    // Not by index, so that a GPU can keep the node in registers when the slot is not a constant.
    const uint32_t *words = node->planes[axis];
    const uint32_t word = slot < 4 ? (slot < 2 ? words[0] : words[1]) : (slot < 6 ? words[2] : words[3]);
    return (float)(uint8_t)(word >> plane_shift(slot, high));
}

PORTABLE float node_plane(const Node *node, int axis, uint32_t slot, bool high) {
    return fmaf(node_plane_steps(node, axis, slot, high), node_length(node, axis),
                vec3_axis(node->corner, axis));
}

// It contains, exactly, all that lies under a slot that is not empty.
PORTABLE Box node_box(const Node *node, uint32_t slot) {
    const Box box = {
        {node_plane(node, 0, slot, false), node_plane(node, 1, slot, false),
         node_plane(node, 2, slot, false)},
        {node_plane(node, 0, slot, true), node_plane(node, 1, slot, true), node_plane(node, 2, slot, true)}};
    return box;
}

// Children of one node that a walk has yet to visit: what its stack holds, one for each level.
typedef struct NodeGroup {
    ALIGNED(8) uint32_t first_node;
    uint32_t slots; // the low byte: those to visit. The next: all of the node's inner slots
} NodeGroup;

PORTABLE NodeGroup node_group_of_root(uint32_t root) {
    const NodeGroup group = {root, 1};
    return group;
}

// `chosen` is some of the node's contents.
PORTABLE NodeGroup node_group(const Node *node, uint32_t chosen) {
    const NodeGroup group = {node->first_node, (chosen & NODE_INNER_BITS) | node->contents << NODE_WIDTH};
    return group;
}

PORTABLE bool node_group_is_empty(NodeGroup group) {
    return !(group.slots & NODE_INNER_BITS);
}

// Takes out the slot with this bit, and gives its node's index.
PORTABLE uint32_t node_group_take(NodeGroup *group, uint32_t bit) {
    group->slots ^= bit;
    return group->first_node + count_ones(group->slots >> NODE_WIDTH & (bit - 1));
}

// Likewise its leaves.
typedef struct LeafGroup {
    uint32_t first_leaf, present, waiting;
} LeafGroup;

PORTABLE LeafGroup leaf_group(const Node *node, uint32_t chosen) {
    const LeafGroup group = {node->first_leaf, node->contents >> NODE_WIDTH, chosen >> NODE_WIDTH};
    return group;
}

PORTABLE uint32_t leaf_group_take(LeafGroup *group) {
    const uint32_t bit = lowest_bit(group->waiting);
    group->waiting ^= bit;
    return group->first_leaf + count_ones(group->present & (bit - 1));
}
