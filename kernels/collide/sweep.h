// These kernels walk two bodies' trees depth first, nearest parts first, for a verdict or a distance.
//
// One thread takes a pair, and most pairs end within a few steps. A thread that has used up its steps puts
// what it has left on a shared stack, where many threads take it up in the next round. So a million small
// pairs and one large pair both keep the device busy.
//
// The nearest two triangles of a pose are the least by (distance, pair, triangles' numbers). No bound rules
// out a tie, so the answer depends on neither the shape of the trees nor the timing of threads.
#pragma once

#include "kernels/collide/separation.h"
#include "kernels/collide/witness.h"

typedef enum ContactMode { CONTACT_PAIRS, CONTACT_ANY, CONTACT_DISTANCE } ContactMode;

enum { MOST_FORKS = 2 * (TREE_DEPTH + 1), STEPS_TO_A_FIRST_DISTANCE = 24 };

#define UNOPENED UINT32_MAX
#define NO_RECORD UINT32_MAX

// A part of each tree, as in a Pairing, the larger of which is opened.
typedef struct Fork {
    uint32_t index[2];
    uint16_t slot[2];
    uint32_t waiting; // the opened node's contents that have yet to be looked at, or UNOPENED
    float square;     // no more than that of their distance, in pair space
} Fork;

typedef struct SweepTask {
    uint32_t pair; // NO_PAIR for a place that was claimed and not used
    Fork fork;
} SweepTask;
DEVICE_POINTER(DeviceSweepTasks, SweepTask);

// The nearest two triangles that a task, or a whole pose, has come to.
typedef struct NearestPair {
    double square; // of their distance: 0 only if they meet
    uint64_t witness;
    uint32_t pair, leaves[2];
    uint32_t next; // another record of the same pose and round
} NearestPair;
DEVICE_POINTER(DeviceNearestPairs, NearestPair);

typedef struct SweepTally {
    uint32_t tasks, steps;
} SweepTally;
DEVICE_POINTER(DeviceSweepTally, SweepTally);

typedef struct Sweep {
    Bodies bodies;
    ContactMode mode;
    double clearance;
    bool wants_points;
    DeviceU32
        contacts; // the lowest pair that collides, or NO_PAIR: by pair in CONTACT_PAIRS, or else by pose

    // For distances, by pose.
    DeviceU64 least; // the bits of the least square so far
    DeviceNearestPairs nearest;
    DeviceU32 newest; // of the round's records

    // One round.
    WorkMeter meter;
    DeviceSweepTasks popped, room;
    uint32_t popped_count, room_size;
    uint32_t first_fresh;
    uint32_t allowance;         // of steps
    DeviceNearestPairs records; // by task
    DeviceSweepTally tally;
} Sweep;

PORTABLE uint32_t contact_owner(const Sweep *args, uint32_t pair) {
    return args->mode == CONTACT_PAIRS ? pair : paired_pose(&args->bodies, pair);
}

// Whether nothing that this pair could still show would change the answer.
PORTABLE bool pair_is_settled(const Sweep *args, uint32_t owner, uint32_t pair) {
    const uint32_t contact = atomic_load_u32(&args->contacts.at[owner]);
    return args->mode == CONTACT_DISTANCE ? contact < pair + !args->wants_points : contact != NO_PAIR;
}

PORTABLE void note_contact(const Sweep *args, uint32_t owner, uint32_t pair) {
    atomic_min_u32(&args->contacts.at[owner], pair);
    if (args->mode == CONTACT_DISTANCE) {
        atomic_min_u64(&args->least.at[owner], 0);
    }
}

// The square of the distance that is still of interest.
PORTABLE double square_sought(const Sweep *args, uint32_t owner) {
    return args->mode == CONTACT_DISTANCE ? f64_of_bits(atomic_load_u64(&args->least.at[owner]))
                                          : args->clearance * args->clearance;
}

PORTABLE NearestPair nearest_pair_none(void) {
    const NearestPair none = {INFINITY, NO_WITNESS, NO_PAIR, {0, 0}, NO_RECORD};
    return none;
}

PORTABLE bool is_nearer_pair(const NearestPair *a, const NearestPair *b) {
    return a->square != b->square ? a->square < b->square
           : a->pair != b->pair   ? a->pair < b->pair
                                  : a->witness < b->witness;
}

// One thread's hold on a pair.
typedef struct Sweeper {
    uint32_t pair, owner;
    const Collider *colliders[2];
    const Placement *placements[2];
    BodyView views[2];
    double unit; // of pair space, in the world's
    float padding;
    Vec3 hint; // the direction between the nearest points so far, or zero
    NearestPair best;
} Sweeper;

PORTABLE void sweeper_start(Sweeper *sweeper, const Bodies *bodies) {
    DVec3 origins[2];
    double size = 0, slack = 0;
    for (int side = 0; side < 2; side++) {
        const uint32_t body = paired_body(bodies, sweeper->pair, side);
        const Collider *collider = sweeper->colliders[side] = &bodies->colliders.at[body];
        const DVec3 *rows = collider->to_world.rows;
        sweeper->placements[side] = body_placement(bodies, body);
        origins[side] = transform_point(&collider->to_world, collider->mesh_origin);
        size = max_f64(size, rows_stretch(rows[0], rows[1], rows[2]) *
                                 max_f64(box_reach(collider->bounds), 0x1p-60));
        slack += collider->slack;
    }
    const DVec3 between = dvec3_sub(origins[1], origins[0]);
    sweeper->unit = 1 / (size + dvec3_largest(between));
    sweeper->padding = SEPARATION_ROUNDING + (float)(2 * slack * sweeper->unit);
    sweeper->views[0] = body_view(sweeper->colliders[0], dvec3(0, 0, 0), sweeper->unit);
    sweeper->views[1] = body_view(sweeper->colliders[1], between, sweeper->unit);
    sweeper->hint = vec3(0, 0, 0);
    sweeper->best = nearest_pair_none();
}

PORTABLE Piece fork_piece(const Sweeper *sweeper, const Fork *fork, int side) {
    const Placement *placement = sweeper->placements[side];
    const uint32_t index = fork->index[side], slot = fork->slot[side];
    if (slot == BRANCH_LEAF) {
        return piece_of_triangle(&sweeper->views[side], leaf_corners(&placement->leaves.at[index]));
    }
    return piece_of_box(&sweeper->views[side], slot == BRANCH_ROOT
                                                   ? sweeper->colliders[side]->bounds
                                                   : node_box(&placement->nodes.at[index], slot));
}

// Compares the triangles of a fork of two leaves, in float64.
PORTABLE void sweep_triangles(const Sweep *args, Sweeper *sweeper, const Fork *fork) {
    const Leaf *first = &sweeper->placements[0]->leaves.at[fork->index[0]],
               *second = &sweeper->placements[1]->leaves.at[fork->index[1]];
    NearestPair found = {0,
                         witness_of(leaf_triangle(first), leaf_triangle(second)),
                         sweeper->pair,
                         {fork->index[0], fork->index[1]},
                         NO_RECORD};
    if (!is_nearer_pair(&found, &sweeper->best)) {
        return;
    }
    const WorldTriangle both[2] = {place_triangle(sweeper->colliders[0], leaf_corners(first)),
                                   place_triangle(sweeper->colliders[1], leaf_corners(second))};
    if (triangles_collide(both, args->clearance)) {
        note_contact(args, sweeper->owner, sweeper->pair);
        sweeper->best = found;
    } else if (args->mode == CONTACT_DISTANCE && square_sought(args, sweeper->owner) > 0) {
        const Approach approach = triangles_approach(both);
        found.square = max_f64(approach.distance_squared, 0x1p-1000);
        if (is_nearer_pair(&found, &sweeper->best)) {
            atomic_min_u64(&args->least.at[sweeper->owner], bits_of_f64(found.square));
            sweeper->best = found;
            sweeper->hint = rough_unit(dvec3_narrow(dvec3_scale(approach.apart, sweeper->unit)));
        }
    }
}

// Keeps waiting only the contents within reach. It gives the nearest slot's, and leaves the least square of
// the others in the fork.
PORTABLE uint32_t fork_choose(Fork *fork, const float squares[NODE_WIDTH], float reach) {
    uint32_t within = 0, nearest = UINT32_MAX, next = UINT32_MAX;
    UNROLLED
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        const bool open = ((fork->waiting & slot_bits(slot)) != 0) & (squares[slot] <= reach * reach);
        const uint32_t key = (bits_of_f32(squares[slot]) & ~7U) | slot | (open ? 0 : UINT32_MAX);
        within |= open ? slot_bits(slot) : 0;
        next = min_u32(next, max_u32(nearest, key));
        nearest = min_u32(nearest, key);
    }
    fork->waiting &= within;
    const uint32_t chosen = fork->waiting & slot_bits(nearest % NODE_WIDTH);
    fork->square = f32_of_bits((count_ones(chosen) == 1 ? next : nearest) & ~7U);
    return chosen;
}

// Takes the newest fork one level down, and gives the new number of forks.
PORTABLE uint32_t sweep_step(const Sweep *args, Sweeper *sweeper, Fork *forks, uint32_t depth) {
    Fork fork = forks[--depth];
    const float reach = (float)(sqrt(square_sought(args, sweeper->owner)) * sweeper->unit) + sweeper->padding;
    if (fork.square > reach * reach) {
        return depth;
    }
    const Piece first = fork_piece(sweeper, &fork, 0), second = fork_piece(sweeper, &fork, 1);
    const int side = first.is_triangle || (!second.is_triangle && piece_size(&second) > piece_size(&first));
    const Piece other = side ? first : second;
    const Placement *placement = sweeper->placements[side];
    const uint32_t index = fork.slot[side] == BRANCH_ROOT
                               ? placement->root
                               : node_child(&placement->nodes.at[fork.index[side]], fork.slot[side]);
    const Node *node = &placement->nodes.at[index];
    uint32_t chosen = fork.waiting;
    if (fork.waiting == UNOPENED || args->mode == CONTACT_DISTANCE) {
        // Until there is a nearest pair to give a direction, that between the centres will do.
        const bool aims = args->mode == CONTACT_DISTANCE && vec3_dot(sweeper->hint, sweeper->hint) == 0;
        float squares[NODE_WIDTH];
        slot_separations(node, &sweeper->views[side], &sweeper->views[1 - side], &other,
                         aims ? rough_unit(vec3_sub(first.centre, second.centre)) : sweeper->hint, squares);
        fork.waiting &= node->contents;
        chosen = fork_choose(&fork, squares, reach);
    }
    const uint32_t bit = lowest_bit(chosen);
    const bool ends = other.is_triangle && bit > NODE_INNER_BITS;
    const uint32_t taken = ends ? chosen : bit;
    fork.waiting ^= taken;
    if (fork.waiting) {
        forks[depth++] = fork;
    }
    fork.waiting = UNOPENED;
    fork.square = 0;
    if (bit != 0 && bit <= NODE_INNER_BITS) {
        fork.index[side] = index;
        fork.slot[side] = (uint16_t)count_ones(bit - 1);
        forks[depth++] = fork;
    }
    for (LeafGroup leaves = leaf_group(node, taken); leaves.waiting;) {
        fork.index[side] = leaf_group_take(&leaves);
        fork.slot[side] = BRANCH_LEAF;
        if (!ends) {
            forks[depth++] = fork;
            break;
        }
        const Piece triangle = fork_piece(sweeper, &fork, side);
        if (!triangles_are_apart(&triangle, &other, sweeper->hint, reach)) {
            sweep_triangles(args, sweeper, &fork);
        }
    }
    return depth;
}

// Puts the forks on the shared stack, the deepest first. False if it has no room for them.
PORTABLE bool hand_over_forks(const Sweep *args, uint32_t pair, const Fork *forks, uint32_t depth) {
    const uint32_t first = atomic_claim_u32(&args->tally.at->tasks, depth);
    const bool fits = first + depth <= args->room_size;
    for (uint32_t at = 0; at < depth && first + at < args->room_size; at++) {
        const SweepTask task = {fits ? pair : NO_PAIR, forks[depth - 1 - at]};
        args->room.at[first + at] = task;
    }
    return fits;
}

// For each popped task, and then each fresh pair.
PORTABLE void sweep_pairs(const Sweep *args, uint32_t index) {
    SweepTask task = {args->first_fresh + (index - args->popped_count),
                      {{0, 0}, {BRANCH_ROOT, BRANCH_ROOT}, UNOPENED, 0}};
    const bool fresh = index >= args->popped_count;
    if (!fresh) {
        task = args->popped.at[index];
    }
    if (task.pair == NO_PAIR) {
        return;
    }
    Sweeper sweeper;
    sweeper.pair = task.pair;
    sweeper.owner = contact_owner(args, task.pair);
    const DVec3 gaps = box_gaps(args->bodies.boxes.at[paired_body(&args->bodies, task.pair, 0)],
                                args->bodies.boxes.at[paired_body(&args->bodies, task.pair, 1)]);
    if (pair_is_settled(args, sweeper.owner, task.pair) ||
        dvec3_dot(gaps, gaps) > square_sought(args, sweeper.owner)) {
        return;
    }
    sweeper_start(&sweeper, &args->bodies);
    Fork forks[MOST_FORKS];
    forks[0] = task.fork;
    // Every pair of a pose offers a first distance before any is searched in full.
    const uint32_t allowance =
        fresh && args->mode == CONTACT_DISTANCE ? (uint32_t)STEPS_TO_A_FIRST_DISTANCE : args->allowance;
    uint32_t depth = 1, steps = 0;
    while (depth > 0 && !pair_is_settled(args, sweeper.owner, task.pair) &&
           (steps != allowance || !hand_over_forks(args, task.pair, forks, depth)) &&
           work_step(&args->meter, &steps)) {
        depth = sweep_step(args, &sweeper, forks, depth);
    }
    atomic_claim_u32(&args->tally.at->steps, min_u32(steps, WORK_QUANTUM));
    if (args->mode == CONTACT_DISTANCE && sweeper.best.pair != NO_PAIR &&
        sweeper.best.square <= square_sought(args, sweeper.owner)) {
        sweeper.best.next = atomic_exchange_u32(&args->newest.at[sweeper.owner], index);
        args->records.at[index] = sweeper.best;
    }
}

// For each pose, before the first round.
PORTABLE void start_distances(const Sweep *args, uint32_t pose) {
    args->least.at[pose] = bits_of_f64(INFINITY);
    args->nearest.at[pose] = nearest_pair_none();
    args->newest.at[pose] = NO_RECORD;
}

// For each pose, after each round.
PORTABLE void keep_nearest_pairs(const Sweep *args, uint32_t pose) {
    for (uint32_t at = args->newest.at[pose]; at != NO_RECORD; at = args->records.at[at].next) {
        if (is_nearer_pair(&args->records.at[at], &args->nearest.at[pose])) {
            args->nearest.at[pose] = args->records.at[at];
        }
    }
    args->newest.at[pose] = NO_RECORD;
}
