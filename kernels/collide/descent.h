// These kernels traverse two instances' trees against each other. A work item, called a pairing, holds one
// subtree from each instance, and processing it descends one level. All threads share one stack of pairings,
// so two large meshes keep the device as busy as a million small ones do.
//
// The witness of a pair of instances is its lowest-numbered pair of colliding triangles. It therefore depends
// on neither the shape of the trees nor the timing of threads. Work that cannot lead to a lower witness is
// skipped.
#pragma once

#include "kernels/collide/bodies.h"

enum { BRANCH_LEAF = NODE_WIDTH, BRANCH_ROOT, MOST_BRANCHES = NODE_WIDTH * SLOT_LEAVES };

// For each of a pair's instances: the node in a slot of node `index`, or leaf `index`, or the root.
typedef struct Pairing {
    ALIGNED(16) uint32_t pair;
    uint32_t index[2];
    uint16_t slot[2];
} Pairing;
DEVICE_POINTER(DevicePairings, Pairing);

#define NO_WITNESS UINT64_MAX

// What a round has added.
typedef struct DescentTally {
    uint32_t branches, leaves;
} DescentTally;
DEVICE_POINTER(DeviceDescentTally, DescentTally);

typedef struct Descent {
    Bodies bodies;
    double clearance;
    DeviceU64 witnesses; // by pair: the first triangle's number, and then the second's
    DevicePairings witness_leaves;

    // One round.
    DevicePairings popped;
    uint32_t popped_count;
    uint32_t first_fresh; // the pair whose roots come after those
    DevicePairings room;  // the free part of the stack: branches go at its start, and two leaves at its end
    uint32_t room_size;
    DeviceDescentTally tally;
} Descent;

// What is known of a branch in the world: its box, and for a leaf also the slab that holds its triangle.
typedef struct Hull {
    DBox box;
    DVec3 normal; // of length 1, or zero
    double low, high;
} Hull;

PORTABLE Hull hull_of_box(DBox box) {
    const Hull hull = {box, {0, 0, 0}, 0, 0};
    return hull;
}

PORTABLE DBox triangle_box(const WorldTriangle *triangle) {
    return dbox_with_point(segment_box(triangle->corners[0], triangle->corners[1]), triangle->corners[2]);
}

PORTABLE Hull hull_of_triangle(WorldTriangle triangle) {
    const DVec3 a = triangle.corners[0], b = triangle.corners[1], c = triangle.corners[2];
    const DVec3 normal = dvec3_unit(dvec3_cross(dvec3_sub(b, a), dvec3_sub(c, a)));
    const DVec3 heights = dvec3(dvec3_dot(normal, a), dvec3_dot(normal, b), dvec3_dot(normal, c));
    const Hull hull = {triangle_box(&triangle), normal, min_f64(min_f64(heights.x, heights.y), heights.z),
                       max_f64(max_f64(heights.x, heights.y), heights.z)};
    return hull;
}

PORTABLE bool hull_is_near(const Hull *hull, DBox box, double reach) {
    const DVec3 gaps = box_gaps(hull->box, box);
    const double middle = dvec3_dot(hull->normal, dbox_centre(box));
    const double spread = dvec3_dot(magnitudes(hull->normal), dvec3_sub(box.max, box.min)) / 2 + reach;
    return dvec3_dot(gaps, gaps) <= reach * reach && middle - spread <= hull->high &&
           middle + spread >= hull->low;
}

// One side of a pairing.
typedef struct Branch {
    const Collider *collider;
    const Placement *placement;
    bool is_leaf;
    uint32_t node;     // to open, unless it is a leaf
    uint32_t triangle; // the lowest number that it may hold
    Hull hull;
} Branch;

PORTABLE Branch branch_of(const Descent *args, uint32_t body, uint32_t index, uint32_t slot) {
    Branch branch;
    branch.collider = &args->bodies.colliders.at[body];
    branch.placement = body_placement(&args->bodies, body);
    branch.is_leaf = slot == BRANCH_LEAF;
    branch.node = branch.placement->root;
    branch.triangle = 0;
    if (branch.is_leaf) {
        const Leaf *leaf = &branch.placement->leaves.at[index];
        branch.triangle = leaf_triangle(leaf);
        branch.hull = hull_of_triangle(place_triangle(branch.collider, leaf_corners(leaf)));
    } else if (slot == BRANCH_ROOT) {
        branch.hull = hull_of_box(args->bodies.boxes.at[body]);
    } else {
        const Node *parent = &branch.placement->nodes.at[index];
        branch.node = node_child(parent, slot);
        branch.hull = hull_of_box(place_box(branch.collider, node_box(parent, slot)));
    }
    return branch;
}

PORTABLE uint64_t witness_of(uint32_t first, uint32_t second) {
    return (uint64_t)first << 32 | second;
}

// The second is opened only when it is the larger, and larger than the clearance too. So the first comes down
// to its triangles early, and those are what a witness can rule out.
PORTABLE bool opens_second(const Branch *first, const Branch *second, double clearance) {
    const double first_size = dvec3_largest(dvec3_sub(first->hull.box.max, first->hull.box.min));
    const double second_size = dvec3_largest(dvec3_sub(second->hull.box.max, second->hull.box.min));
    return first->is_leaf || (!second->is_leaf && second_size > max_f64(first_size, clearance));
}

// The node's contents that come within reach of the hull.
PORTABLE uint32_t contents_near(const Node *node, const Branch *opened, const Hull *hull, double reach) {
    uint32_t near = 0;
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        if (!node_slot_is_empty(node, slot) &&
            hull_is_near(hull, place_box(opened->collider, node_box(node, slot)), reach)) {
            near |= slot_bits(slot) & node->contents;
        }
    }
    return near;
}

PORTABLE Pairing pairing_with(Pairing pairing, bool second, uint32_t index, uint32_t slot) {
    const Pairing changed = {
        pairing.pair,
        {second ? pairing.index[0] : index, second ? index : pairing.index[1]},
        {second ? pairing.slot[0] : (uint16_t)slot, second ? (uint16_t)slot : pairing.slot[1]}};
    return changed;
}

// For each popped pairing, and then each fresh pair.
PORTABLE void open_pairings(const Descent *args, uint32_t index) {
    Pairing pairing = {args->first_fresh + (index - args->popped_count), {0, 0}, {BRANCH_ROOT, BRANCH_ROOT}};
    if (index < args->popped_count) {
        pairing = args->popped.at[index];
    }
    const Branch first =
        branch_of(args, paired_body(&args->bodies, pairing.pair, 0), pairing.index[0], pairing.slot[0]);
    if (witness_of(first.triangle, 0) >= args->witnesses.at[pairing.pair]) {
        return;
    }
    const Branch second =
        branch_of(args, paired_body(&args->bodies, pairing.pair, 1), pairing.index[1], pairing.slot[1]);
    const bool side = opens_second(&first, &second, args->clearance);
    const Branch opened = side ? second : first, other = side ? first : second;
    const Node node = opened.placement->nodes.at[opened.node];
    const double reach = args->clearance + first.collider->slack + second.collider->slack;
    const uint32_t near = contents_near(&node, &opened, &other.hull, reach);

    const uint32_t tests = other.is_leaf ? count_ones(near >> NODE_WIDTH) : 0;
    uint32_t branch_at = atomic_claim_u32(&args->tally.at->branches, count_ones(near) - tests);
    uint32_t test_at = args->room_size - atomic_claim_u32(&args->tally.at->leaves, tests);
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        if (near >> slot & 1) {
            args->room.at[branch_at++] = pairing_with(pairing, side, opened.node, slot);
        }
    }
    for (LeafGroup leaves = leaf_group(&node, near); leaves.waiting;) {
        args->room.at[other.is_leaf ? --test_at : branch_at++] =
            pairing_with(pairing, side, leaf_group_take(&leaves), BRANCH_LEAF);
    }
}
