// The builder first makes a binary tree, whose nodes are called branches. Each branch records the cheapest
// way to collapse its subtree into wide nodes.
//
// Costs follow the surface area heuristic: the chance that a ray enters a box is proportional to the box's
// area. A subtree that gets one slot of a wide node costs its area times the work done inside it. That work
// is either a test of each leaf, or one more node plus the best use of that node's eight slots. A subtree
// that gets several slots may divide them between its two children. Each branch computes these costs from its
// children's when it is created (the dynamic programme of Ylitie, Karras and Laine, 2017).
#pragma once

#include "kernels/bvh/node.h"

// A subtree is the index of a branch, or this bit with the number of an item.
#define SUBTREE_ITEM 0x80000000U

// Of a leaf's test, where a node's is 1. It has fewer instructions, but fewer of a warp's lanes share them.
#define LEAF_COST 1.0F

typedef struct Branch {
    ALIGNED(8) Box box;
    uint32_t left, right;
    uint32_t item_count;
    // Three bits for each number of slots up to NODE_WIDTH: how many go to the left, or 0 to stay whole.
    uint32_t shares;
} Branch;

// With at most 1, 2, ... slots.
typedef struct SlotCosts {
    ALIGNED(16) float of[NODE_WIDTH];
} SlotCosts;

// A subtree that is to become a node, and where its leaves will start.
typedef struct Seed {
    ALIGNED(8) uint32_t subtree;
    uint32_t first_leaf;
} Seed;

DEVICE_POINTER(DeviceBranches, Branch);
DEVICE_POINTER(DeviceSlotCosts, SlotCosts);
DEVICE_POINTER(DeviceSeeds, Seed);

typedef struct BinaryTree {
    DeviceBoxes boxes; // by item
    DeviceBranches branches;
    DeviceSlotCosts costs;
    uint32_t slot_leaves; // a subtree of up to this many items never becomes a node
} BinaryTree;

PORTABLE float box_half_area(Box box) {
    const Vec3 size = vec3_sub(box.max, box.min);
    return size.x * size.y + size.z * (size.x + size.y);
}

PORTABLE Box subtree_box(const BinaryTree *tree, uint32_t subtree) {
    return subtree & SUBTREE_ITEM ? tree->boxes.at[subtree ^ SUBTREE_ITEM] : tree->branches.at[subtree].box;
}

PORTABLE uint32_t subtree_item_count(const BinaryTree *tree, uint32_t subtree) {
    return subtree & SUBTREE_ITEM ? 1 : tree->branches.at[subtree].item_count;
}

PORTABLE SlotCosts subtree_costs(const BinaryTree *tree, uint32_t subtree) {
    if (!(subtree & SUBTREE_ITEM)) {
        return tree->costs.at[subtree];
    }
    const float cost = LEAF_COST * box_half_area(subtree_box(tree, subtree));
    const SlotCosts costs = {{cost, cost, cost, cost, cost, cost, cost, cost}};
    return costs;
}

PORTABLE uint32_t branch_left_share(const Branch *branch, uint32_t slots) {
    return branch->shares >> 3 * slots & 7;
}

PORTABLE void branch_join(const BinaryTree *tree, uint32_t index, uint32_t left, uint32_t right, Box box) {
    Branch branch = {box, left, right, subtree_item_count(tree, left) + subtree_item_count(tree, right), 0};
    const SlotCosts lefts = subtree_costs(tree, left), rights = subtree_costs(tree, right);
    SlotCosts costs;
    float whole = 0;
    UNROLLED
    for (int slots = NODE_WIDTH; slots > 1; slots--) {
        // Among equals the even share wins, which keeps a tree of identical boxes shallow.
        uint32_t share = slots / 2;
        float least = lefts.of[slots / 2 - 1] + rights.of[slots - slots / 2 - 1];
        UNROLLED
        for (int tried = 1; tried < slots; tried++) {
            const float cost = lefts.of[tried - 1] + rights.of[slots - tried - 1];
            share = cost < least ? (uint32_t)tried : share;
            least = min_f32(cost, least);
        }
        if (slots == NODE_WIDTH) {
            const float area = box_half_area(box);
            whole = branch.item_count <= tree->slot_leaves ? LEAF_COST * (float)branch.item_count * area
                                                           : area + least;
        }
        branch.shares |= (slots < NODE_WIDTH && whole < least ? 0 : share) << 3 * slots;
        costs.of[slots - 1] = min_f32(whole, least);
    }
    costs.of[0] = whole;
    tree->branches.at[index] = branch;
    tree->costs.at[index] = costs;
}
