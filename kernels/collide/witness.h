// These kernels finish the traversal of descent.h. They test the pairs of triangles that it reaches, and
// record the lowest-numbered colliding pair (the witness) for each pair of instances.
#pragma once

#include "kernels/collide/descent.h"

PORTABLE const Leaf *paired_leaf(const Descent *args, Pairing pairing, int side) {
    const Placement *placement =
        top_level_placement(&args->top_level, pair_instance(args, pairing.pair, side));
    return &placement->leaves.at[pairing.index[side]];
}

PORTABLE WorldTriangle paired_triangle(const Descent *args, Pairing pairing, int side) {
    return place_triangle(&args->colliders.at[pair_instance(args, pairing.pair, side)],
                          leaf_corners(paired_leaf(args, pairing, side)));
}

PORTABLE uint64_t paired_witness(const Descent *args, Pairing pairing) {
    return witness_of(leaf_triangle(paired_leaf(args, pairing, 0)),
                      leaf_triangle(paired_leaf(args, pairing, 1)));
}

PORTABLE bool triangles_collide(const WorldTriangle both[2], double clearance) {
    const DVec3 gaps = box_gaps(triangle_box(&both[0]), triangle_box(&both[1]));
    const double most = clearance * clearance;
    return dvec3_dot(gaps, gaps) <= most &&
           ((clearance > 0 && triangles_approach(both).distance_squared <= most) || triangles_meet(both));
}

// For each pairing of two leaves that the round has added.
PORTABLE void collide_leaves(const Descent *args, uint32_t index) {
    const Pairing pairing = args->room.at[args->room_size - 1 - index];
    const uint64_t witness = paired_witness(args, pairing);
    if (witness < atomic_load_u64(&args->witnesses.at[pairing.pair])) {
        const WorldTriangle both[2] = {paired_triangle(args, pairing, 0), paired_triangle(args, pairing, 1)};
        if (triangles_collide(both, args->clearance)) {
            atomic_min_u64(&args->witnesses.at[pairing.pair], witness);
        }
    }
}

// For each of the same, afterwards. A tree cannot find a triangle by its number.
PORTABLE void keep_witness_leaves(const Descent *args, uint32_t index) {
    const Pairing pairing = args->room.at[args->room_size - 1 - index];
    if (paired_witness(args, pairing) == args->witnesses.at[pairing.pair]) {
        args->witness_leaves.at[pairing.pair] = pairing;
    }
}

// Instances that collide, in ascending order.
typedef struct Contacts {
    uint32_t count;
    DevicePairs instances;
    DevicePairs triangles; // one of each instance
    DeviceDVec3 points;    // midway between those triangles, where they are nearest
} Contacts;

typedef struct ContactListing {
    Descent descent;
    DeviceU32 found, offsets; // by pair
    Contacts contacts;
} ContactListing;

PORTABLE void mark_contacts(const ContactListing *args, uint32_t pair) {
    args->found.at[pair] = args->descent.witnesses.at[pair] != NO_WITNESS;
}

PORTABLE void list_contacts(const ContactListing *args, uint32_t pair) {
    if (args->found.at[pair]) {
        const Descent *descent = &args->descent;
        const Pairing leaves = descent->witness_leaves.at[pair];
        const WorldTriangle both[2] = {paired_triangle(descent, leaves, 0),
                                       paired_triangle(descent, leaves, 1)};
        const uint64_t witness = descent->witnesses.at[pair];
        const Pair triangles = {(int32_t)(witness >> 32), (int32_t)(uint32_t)witness};
        const uint32_t row = args->offsets.at[pair];
        args->contacts.instances.at[row] = descent->pairs.at[pair];
        args->contacts.triangles.at[row] = triangles;
        args->contacts.points.at[row] = triangles_approach(both).midpoint;
    }
}
