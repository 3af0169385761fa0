// The broadphase uses a binary tree over the sorted boxes, which is built bottom-up in one pass and traversed
// without a stack. See Apetrei, "Fast and Simple Agglomerative LBVH Construction" (2014), and Prokopenko and
// Lebrun-Grandié, "Revising Apetrei's bounding volume hierarchy construction algorithm to allow stackless
// traversal" (2024).
//
// Bounds are stored as integers that sort like the coordinates: the sort key of a float32, or the rank of a
// float64 among all the bounds on its axis. Every overlap test is therefore exact at any distance from the
// origin, and a node takes only 32 bytes.
#pragma once

#include "kernels/broadphase/boxes.h"
#include "kernels/device/atomics.h"

// The leaf at position p is node 2p + 1. An inner node is 2p, where p is its last position if it is a left
// child, and else its first. So what follows a node's last position p is node 2(p + 1) or the one after it.
typedef struct BoxNode {
    ALIGNED(16) uint32_t min[3];
    uint32_t child; // the left one; in a leaf, the box's label
    uint32_t max[3];
    uint32_t skip; // the largest node that starts where this one ends
} BoxNode;
DEVICE_POINTER(DeviceBoxNodes, BoxNode);

typedef struct BoxTree {
    uint32_t count; // of leaves
    DeviceBoxNodes nodes;
    DeviceBoxFilters filters; // by node, or none
} BoxTree;

PORTABLE uint32_t box_leaf_at(uint32_t position) {
    return 2 * position + 1;
}

PORTABLE bool box_nodes_overlap(const BoxNode *a, const BoxNode *b) {
    return (a->min[0] <= b->max[0]) & (b->min[0] <= a->max[0]) & (a->min[1] <= b->max[1]) &
           (b->min[1] <= a->max[1]) & (a->min[2] <= b->max[2]) & (b->min[2] <= a->max[2]);
}

// The sides on one axis are numbered with the minima first. The sort is stable, so boxes that touch overlap.
typedef struct SideRanking {
    BoxSet boxes;
    int axis;
    DeviceU64 keys;
    DeviceU32 sides;
    DeviceU32 ranks; // by side
} SideRanking;

// For each row. Adding zero makes -0 and +0 one key.
PORTABLE void list_box_sides(const SideRanking *args, uint32_t row) {
    const DBox box = box_set_grown(&args->boxes, row);
    const uint32_t upper = args->boxes.count + row;
    args->keys.at[row] = key_of_double(dvec3_axis(box.min, args->axis) + 0.0);
    args->keys.at[upper] = key_of_double(dvec3_axis(box.max, args->axis) + 0.0);
    args->sides.at[row] = row;
    args->sides.at[upper] = upper;
}

// For each side, once they are sorted.
PORTABLE void rank_box_sides(const SideRanking *args, uint32_t rank) {
    args->ranks.at[args->sides.at[rank]] = rank;
}

#define NOBODY_YET UINT32_MAX

typedef struct BoxTreeBuild {
    BoxSet boxes;
    DeviceU32 ranks[3]; // or none, for float32 boxes as they are
    DeviceU32 labels;   // by row; or none, for the rows' numbers
    DeviceU32 rows;     // by position
    DeviceU16 gaps;
    DeviceU32 far_ends; // at each gap, of the child that came there first; or NOBODY_YET
    BoxTree tree;
} BoxTreeBuild;

PORTABLE BoxNode box_leaf(const BoxTreeBuild *args, uint32_t row) {
    BoxNode leaf;
    for (int axis = 0; axis < 3; axis++) {
        if (args->ranks[0].at) {
            leaf.min[axis] = args->ranks[axis].at[row];
            leaf.max[axis] = args->ranks[axis].at[args->boxes.count + row];
        } else {
            leaf.min[axis] = key_of_f32(vec3_axis(args->boxes.narrow.at[row].min, axis) + 0.0F);
            leaf.max[axis] = key_of_f32(vec3_axis(args->boxes.narrow.at[row].max, axis) + 0.0F);
        }
    }
    leaf.child = args->labels.at ? args->labels.at[row] : row;
    leaf.skip = 0;
    return leaf;
}

// A range joins the neighbour across its smaller gap.
PORTABLE bool is_left_child(const BoxTreeBuild *args, uint32_t first, uint32_t last) {
    return last + 1 < args->tree.count && (first == 0 || args->gaps.at[last] < args->gaps.at[first - 1]);
}

PORTABLE uint32_t box_node_of(uint32_t first, uint32_t last, bool left) {
    return 2 * (left ? last : first) + (first == last);
}

// For each position. Of two children, the one that is finished second goes on to make their parent. No walk
// starts at the root, so it is left out.
PORTABLE void build_box_tree(const BoxTreeBuild *args, uint32_t position) {
    const BoxTree tree = args->tree;
    const uint32_t row = args->rows.at[position];
    BoxNode node = box_leaf(args, row);
    BoxFilter filter = box_set_filter(&args->boxes, row);
    for (uint32_t first = position, last = position; last - first + 1 < tree.count;) {
        const bool left = is_left_child(args, first, last);
        const uint32_t self = box_node_of(first, last, left);
        node.skip = box_leaf_at(last + 1) - is_left_child(args, last + 1, last + 1);
        tree.nodes.at[self] = node;
        if (tree.filters.at) {
            tree.filters.at[self] = filter;
        }
        const uint32_t gap = left ? last : first - 1;
        const uint32_t far_end = atomic_hand_over_u32(&args->far_ends.at[gap], left ? first : last);
        if (far_end == NOBODY_YET) {
            return;
        }
        const uint32_t sibling =
            left ? box_node_of(gap + 1, far_end, false) : box_node_of(far_end, gap, true);
        const BoxNode other = tree.nodes.at[sibling];
        for (int axis = 0; axis < 3; axis++) {
            node.min[axis] = min_u32(node.min[axis], other.min[axis]);
            node.max[axis] = max_u32(node.max[axis], other.max[axis]);
        }
        if (tree.filters.at) {
            filter.groups |= tree.filters.at[sibling].groups;
            filter.mask |= tree.filters.at[sibling].mask;
        }
        node.child = left ? self : sibling;
        first = left ? first : far_end;
        last = left ? far_end : last;
    }
}
