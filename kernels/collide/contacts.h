// These kernels turn what a search found for a run of poses into the columns of its answer.
#pragma once

#include "kernels/collide/sweep.h"

// A row for each pair that collides, in ascending order; or in the other modes for each pose. A column that
// the mode does not have is NULL.
typedef struct Contacts {
    uint32_t count;
    DevicePairs instances, bodies;
    DeviceU32 poses;
    DevicePairs triangles; // one of each instance; -1 where one body is inside the other
    DeviceDVec3 points;    // midway between those triangles; for a distance, two for each pose
    DeviceF64 depths, distances;
    DeviceU8 hits;
} Contacts;

typedef struct ContactListing {
    Sweep sweep;
    DeviceU64 witnesses; // as in the Descent; NULL if none were sought
    DevicePairings witness_leaves;
    DeviceDVec3 inner; // as in the Containing
    uint32_t first_pose;
    DeviceU32 found, offsets; // by pair
    Contacts contacts;
} ContactListing;

PORTABLE Approach leaves_approach(const Bodies *bodies, uint32_t pair, const uint32_t leaves[2]) {
    const Pairing pairing = {pair, {leaves[0], leaves[1]}, {BRANCH_LEAF, BRANCH_LEAF}};
    const WorldTriangle both[2] = {paired_triangle(bodies, pairing, 0), paired_triangle(bodies, pairing, 1)};
    return triangles_approach(both);
}

// After a sweep, so that the descent passes over the pairs that do not collide: no witness is below 0.
PORTABLE void rule_out_witnesses(const ContactListing *args, uint32_t pair) {
    args->witnesses.at[pair] = args->sweep.contacts.at[pair] == NO_PAIR ? 0 : NO_WITNESS;
}

// After a descent with no sweep before it.
PORTABLE void accept_witnesses(const ContactListing *args, uint32_t pair) {
    if (args->witnesses.at[pair] != NO_WITNESS) {
        args->sweep.contacts.at[pair] = pair;
    }
}

PORTABLE void mark_contacts(const ContactListing *args, uint32_t pair) {
    args->found.at[pair] = args->sweep.contacts.at[pair] != NO_PAIR;
}

PORTABLE void list_contacts(const ContactListing *args, uint32_t pair) {
    if (!args->found.at[pair]) {
        return;
    }
    const Bodies *bodies = &args->sweep.bodies;
    const Contacts *contacts = &args->contacts;
    const uint32_t row = args->offsets.at[pair];
    contacts->bodies.at[row] = bodies->pairs.at[pair];
    contacts->instances.at[row] = paired_instances(bodies, pair);
    contacts->poses.at[row] = args->first_pose + paired_pose(bodies, pair);
    if (args->witnesses.at) {
        const uint64_t witness = args->witnesses.at[pair];
        const Pair triangles = {(int32_t)(witness >> 32), (int32_t)(uint32_t)witness};
        contacts->triangles.at[row] = triangles;
        contacts->points.at[row] =
            witness == NO_WITNESS
                ? args->inner.at[pair]
                : leaves_approach(bodies, pair, args->witness_leaves.at[pair].index).midpoint;
    }
}

PORTABLE void list_hits(const ContactListing *args, uint32_t pose) {
    args->contacts.hits.at[pose] = args->sweep.contacts.at[pose] != NO_PAIR;
}

PORTABLE void list_distances(const ContactListing *args, uint32_t pose) {
    const Sweep *sweep = &args->sweep;
    const NearestPair nearest = sweep->nearest.at[pose];
    const uint32_t contact = sweep->contacts.at[pose], pair = contact == NO_PAIR ? nearest.pair : contact;
    const Pair none = {-1, -1};
    args->contacts.distances.at[pose] = contact == NO_PAIR ? sqrt(nearest.square) : 0;
    args->contacts.instances.at[pose] = pair == NO_PAIR ? none : paired_instances(&sweep->bodies, pair);
    if (!sweep->wants_points) {
        return;
    }
    const double unknown = f64_of_bits(0x7FF8ULL << 48); // the same NaN on every device
    Approach approach = {0, {unknown, unknown, unknown}, {0, 0, 0}};
    if (contact != NO_PAIR && (nearest.pair != contact || nearest.square > 0)) {
        approach.midpoint = args->inner.at[pair];
    } else if (pair != NO_PAIR) {
        approach = leaves_approach(&sweep->bodies, pair, nearest.leaves);
    }
    const bool apart = pair != NO_PAIR && contact == NO_PAIR;
    for (int side = 0; side < 2; side++) {
        args->contacts.points.at[2 * (size_t)pose + side] =
            apart ? dvec3_add_scaled(approach.midpoint, approach.apart, side - 0.5) : approach.midpoint;
    }
}
