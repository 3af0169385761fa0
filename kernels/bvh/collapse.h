// These kernels collapse the binary tree into wide nodes, one level at a time, starting from the roots.
#pragma once

#include "kernels/bvh/branch.h"
#include "kernels/device/atomics.h"

typedef struct Collapsing {
    BinaryTree tree;
    uint32_t level;
    DeviceU32 level_sizes; // each level counts up the next one's
    DeviceSeeds seeds;     // by node
    DeviceNodes nodes;
    uint32_t capacity; // of those two. Nodes past it are counted, and not made
    DeviceU32 leaf_items;
} Collapsing;

typedef struct Children {
    uint32_t count;
    uint32_t subtrees[NODE_WIDTH], item_counts[NODE_WIDTH];
    Box boxes[NODE_WIDTH];
} Children;

// Cuts the subtree as its branches have planned.
PORTABLE void gather_children(const BinaryTree *tree, uint32_t top, Children *children) {
    uint32_t waiting[NODE_WIDTH] = {top}, budgets[NODE_WIDTH] = {NODE_WIDTH};
    children->count = 0;
    for (uint32_t depth = 1; depth > 0;) {
        const uint32_t subtree = waiting[--depth], slots = budgets[depth];
        const uint32_t share =
            subtree & SUBTREE_ITEM ? 0 : branch_left_share(&tree->branches.at[subtree], slots);
        if (share == 0) {
            children->subtrees[children->count] = subtree;
            children->item_counts[children->count] = subtree_item_count(tree, subtree);
            children->boxes[children->count++] = subtree_box(tree, subtree);
        } else {
            waiting[depth] = tree->branches.at[subtree].right;
            budgets[depth++] = slots - share;
            waiting[depth] = tree->branches.at[subtree].left;
            budgets[depth++] = share;
        }
    }
}

// How far an offset from the node's centre goes towards the slot's corner.
PORTABLE float slot_fit(Vec3 offset, uint32_t slot) {
    return (slot & 1 ? offset.x : -offset.x) + (slot & 2 ? offset.y : -offset.y) +
           (slot & 4 ? offset.z : -offset.z);
}

// Gives each slot's child in four bits, or NODE_WIDTH and up for none. The children that become nodes choose
// first, best fit first; leaves are all tested at once, so their order does not matter.
PORTABLE uint32_t assign_slots(const Children *children, uint32_t inner, Box bounds) {
    const Vec3 twice_centre = vec3_add(bounds.min, bounds.max);
    uint32_t assigned = UINT32_MAX, free_slots = NODE_INNER_BITS;
    for (uint32_t waiting = (1U << children->count) - 1; waiting && free_slots;) {
        uint32_t child = bit_width_u32(waiting) - 1, slot = bit_width_u32(free_slots) - 1;
        float best = -INFINITY;
        for (uint32_t rest = waiting & inner; rest; rest &= rest - 1) {
            const uint32_t tried = bit_width_u32(lowest_bit(rest)) - 1;
            const Box box = children->boxes[tried];
            const Vec3 offset = vec3_sub(vec3_add(box.min, box.max), twice_centre);
            UNROLLED
            for (uint32_t place = 0; place < NODE_WIDTH; place++) {
                const float fit = free_slots >> place & 1 ? slot_fit(offset, place) : -INFINITY;
                child = fit > best ? tried : child;
                slot = fit > best ? place : slot;
                best = max_f32(fit, best);
            }
        }
        waiting ^= 1U << child;
        free_slots ^= 1U << slot;
        assigned ^= (child ^ 15) << 4 * slot;
    }
    return assigned;
}

PORTABLE uint32_t upper_half_above(float value) {
    return (bits_of_f32(value) + 0xFFFF) >> 16;
}

// Of a step: more than rounding can move a plane, when it is found and when it is read.
#define GRID_SLACK 0x1p-10F

PORTABLE void node_set_grid(Node *node, Box bounds) {
    const Vec3 size = vec3_sub(bounds.max, bounds.min);
    node->corner = bounds.min;
    const Vec3 steps =
        vec3_max(vec3_scale(size, (1 + GRID_SLACK) / 255), vec3(FINEST_STEP, FINEST_STEP, FINEST_STEP));
    node->lengths[0] = upper_half_above(steps.x) | upper_half_above(steps.y) << 16;
    node->lengths[1] = upper_half_above(steps.z) | upper_half_above(vec3_largest(size)) << 16;
}

PORTABLE void node_set_box(Node *node, uint32_t slot, Box box) {
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        const float corner = vec3_axis(node->corner, axis), scale = 1 / node_length(node, axis);
        const float low = (vec3_axis(box.min, axis) - corner) * scale - GRID_SLACK,
                    high = (vec3_axis(box.max, axis) - corner) * scale + GRID_SLACK;
        node->planes[axis][slot / 2] |= (uint32_t)clamp_f32(low, 0, 255) << plane_shift(slot, false) |
                                        ((uint32_t)clamp_f32(high, 0, 254) + 1) << plane_shift(slot, true);
    }
}

// Of a subtree with up to SLOT_LEAVES items: each branch of one has an item on at least one side.
PORTABLE void write_leaves(const Collapsing *args, uint32_t subtree, uint32_t leaf) {
    while (!(subtree & SUBTREE_ITEM)) {
        const Branch *branch = &args->tree.branches.at[subtree];
        args->leaf_items.at[leaf++] = max_u32(branch->left, branch->right) ^ SUBTREE_ITEM;
        subtree = min_u32(branch->left, branch->right);
    }
    args->leaf_items.at[leaf] = subtree ^ SUBTREE_ITEM;
}

// The node's own leaves come first, and then those of each child in turn.
PORTABLE Node make_node(const Collapsing *args, Seed seed, uint32_t next_level) {
    Children children;
    gather_children(&args->tree, seed.subtree, &children);
    uint32_t inner = 0, own_leaves = 0;
    for (uint32_t child = 0; child < children.count; child++) {
        const bool is_inner = children.item_counts[child] > args->tree.slot_leaves;
        inner |= (uint32_t)is_inner << child;
        own_leaves += is_inner ? 0 : children.item_counts[child];
    }
    const Box bounds = subtree_box(&args->tree, seed.subtree);
    const uint32_t assigned = assign_slots(&children, inner, bounds);

    Node node;
    memset(&node, 0, sizeof node);
    node_set_grid(&node, bounds);
    node.first_leaf = seed.first_leaf;
    if (inner) {
        node.first_node =
            next_level + atomic_add_u32(&args->level_sizes.at[args->level + 1], count_ones(inner));
    }
    Seed next = {0, seed.first_leaf + own_leaves};
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        const uint32_t child = assigned >> 4 * slot & 15;
        if (child >= NODE_WIDTH) {
            continue;
        }
        node_set_box(&node, slot, children.boxes[child]);
        if (inner >> child & 1) {
            node.contents |= 1U << slot;
            next.subtree = children.subtrees[child];
            if (node_child(&node, slot) < args->capacity) {
                args->seeds.at[node_child(&node, slot)] = next;
            }
            next.first_leaf += children.item_counts[child];
        } else {
            node.contents |= ((1U << children.item_counts[child]) - 1) << (NODE_WIDTH + SLOT_LEAVES * slot);
            write_leaves(args, children.subtrees[child], node_first_leaf(&node, slot));
        }
    }
    return node;
}

// It may be launched for more nodes than the level has, so that the host need not wait to learn how many.
PORTABLE void tree_collapse(const Collapsing *args, uint32_t index) {
    const uint32_t size = args->level_sizes.at[args->level];
    if (index >= size) {
        return;
    }
    uint32_t first = 0;
    for (uint32_t level = 0; level < args->level; level++) {
        first += args->level_sizes.at[level];
    }
    if (first + index < args->capacity) {
        args->nodes.at[first + index] = make_node(args, args->seeds.at[first + index], first + size);
    }
}
