// These kernels finish the traversal of descent.h. They test the pairs of triangles that it reaches, and
// record the lowest-numbered colliding pair (the witness) for each pair of instances.
#pragma once

#include "kernels/collide/descent.h"

PORTABLE const Leaf *paired_leaf(const Bodies *bodies, Pairing pairing, int side) {
    return &body_placement(bodies, paired_body(bodies, pairing.pair, side))->leaves.at[pairing.index[side]];
}

PORTABLE WorldTriangle paired_triangle(const Bodies *bodies, Pairing pairing, int side) {
    return place_triangle(&bodies->colliders.at[paired_body(bodies, pairing.pair, side)],
                          leaf_corners(paired_leaf(bodies, pairing, side)));
}

PORTABLE uint64_t paired_witness(const Descent *args, Pairing pairing) {
    return witness_of(leaf_triangle(paired_leaf(&args->bodies, pairing, 0)),
                      leaf_triangle(paired_leaf(&args->bodies, pairing, 1)));
}

// Such triangles would otherwise need exact arithmetic.
PORTABLE bool triangles_share_a_corner(const WorldTriangle both[2]) {
    bool shared = false;
    for (int corners = 0; corners < 9; corners++) {
        const DVec3 a = both[0].corners[corners / 3], b = both[1].corners[corners % 3];
        shared |= a.x == b.x && a.y == b.y && a.z == b.z;
    }
    return shared;
}

PORTABLE bool triangles_collide(const WorldTriangle both[2], double clearance) {
    const DVec3 gaps = box_gaps(triangle_box(&both[0]), triangle_box(&both[1]));
    const double most = clearance * clearance;
    return dvec3_dot(gaps, gaps) <= most &&
           (triangles_share_a_corner(both) ||
            (clearance > 0 && triangles_approach(both).distance_squared <= most) || triangles_meet(both));
}

// For each pairing of two leaves that the round has added.
PORTABLE void collide_leaves(const Descent *args, uint32_t index) {
    const Pairing pairing = args->room.at[args->room_size - 1 - index];
    const uint64_t witness = paired_witness(args, pairing);
    if (witness < atomic_load_u64(&args->witnesses.at[pairing.pair])) {
        const WorldTriangle both[2] = {paired_triangle(&args->bodies, pairing, 0),
                                       paired_triangle(&args->bodies, pairing, 1)};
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
