// Finds the leaves that a box may overlap, in one tree:
//
//     NodeGroup stack[TREE_DEPTH];
//     OverlapWalk walk = overlap_walk(placement->nodes, placement->root, box);
//     for (uint32_t leaf; overlap_next(&walk, stack, &meter, &leaf);) { ... }
//
// It gives every leaf whose own box touches the box, each once, and some of their neighbours.
#pragma once

#include "kernels/bvh/node.h"
#include "kernels/device/work.h"

typedef struct OverlapWalk {
    const Node *nodes;
    Box box;
    NodeGroup inner;
    LeafGroup leaves;
    uint32_t depth, steps;
} OverlapWalk;

PORTABLE OverlapWalk overlap_walk(DeviceNodes nodes, uint32_t root, Box box) {
    const OverlapWalk walk = {nodes.at, box, node_group_of_root(root), {0, 0, 0}, 0, 0};
    return walk;
}

// The node's contents in the slots that the box touches.
PORTABLE uint32_t node_overlaps(const Node *node, Box box) {
    uint32_t touched = 0;
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        touched |= box_overlaps(node_box(node, slot), box) ? slot_bits(slot) : 0;
    }
    return touched & node->contents;
}

// False at the end, or when the work budget is spent.
PORTABLE bool overlap_next(OverlapWalk *walk, NodeGroup stack[TREE_DEPTH], const WorkMeter *meter,
                           uint32_t *leaf) {
    while (work_step(meter, &walk->steps)) {
        if (walk->leaves.waiting) {
            *leaf = leaf_group_take(&walk->leaves);
            return true;
        }
        if (node_group_is_empty(walk->inner)) {
            if (walk->depth == 0) {
                break;
            }
            walk->inner = stack[--walk->depth];
        }
        const Node node = walk->nodes[node_group_take(&walk->inner, lowest_bit(walk->inner.slots))];
        if (!node_group_is_empty(walk->inner)) {
            stack[walk->depth++] = walk->inner;
        }
        const uint32_t touched = node_overlaps(&node, walk->box);
        walk->inner = node_group(&node, touched);
        walk->leaves = leaf_group(&node, touched);
    }
    return false;
}
