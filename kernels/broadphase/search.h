// These kernels search the tree for overlapping pairs. Each box is tested against the boxes that come after
// it, for a limited number of steps in each round. Whatever remains is split into ranges for the next round,
// so the search for a huge box is shared among many threads.
#pragma once

#include "kernels/broadphase/tree.h"

enum { STEPS_PER_ROUND = 256, PIECES_PER_CUT = 32 };

// The box at one position, against those at a range of others.
typedef struct BoxQuery {
    uint32_t position, begin, end;
} BoxQuery;
DEVICE_POINTER(DeviceBoxQueries, BoxQuery);

// Of one round, which is kept small enough for these counters.
enum { MOST_ROUND_QUERIES = (1U << 31) / STEPS_PER_ROUND };
typedef struct SearchTally {
    uint32_t pairs;
    uint32_t steps;      // of resumed queries; a fresh one's are few
    uint32_t unfinished; // queries that used all their steps
    uint32_t postponed;  // queries that they left for the next round
} SearchTally;
DEVICE_POINTER(DeviceSearchTally, SearchTally);

typedef struct SearchRound {
    BoxTree tree;
    DeviceBoxQueries resumed, postponed;
    uint32_t resumed_count;
    uint32_t first_fresh; // the position of the query after the resumed ones
    uint32_t most_cuts;   // that `postponed` has room for
    uint32_t label_bits;
    DeviceU64 keys; // of pairs: the smaller label, and then the larger in `label_bits` bits
    uint64_t room;  // pairs past this many are only counted
    DeviceSearchTally tally;
} SearchRound;

// A query under way. Its range shrinks as it goes.
typedef struct BoxWalk {
    BoxNode box;
    BoxFilter filter;
    BoxQuery query;
    uint32_t at, steps;
} BoxWalk;

// Of each resumed query, and then each fresh one.
PORTABLE BoxWalk box_walk_start(const SearchRound *args, uint32_t index) {
    const uint32_t fresh = args->first_fresh + (index - args->resumed_count);
    BoxQuery query = {fresh, fresh + 1, args->tree.count};
    if (index < args->resumed_count) {
        query = args->resumed.at[index];
    }
    BoxFilter filter = {0, 0};
    if (args->tree.filters.at) {
        filter = args->tree.filters.at[box_leaf_at(query.position)];
    }
    const BoxWalk walk = {args->tree.nodes.at[box_leaf_at(query.position)], filter, query,
                          box_leaf_at(query.begin), 0};
    return walk;
}

PORTABLE bool box_walk_goes_on(const BoxWalk *walk) {
    return walk->steps < STEPS_PER_ROUND && walk->query.begin < walk->query.end;
}

// Looks at one node. If it is a box that pairs with the walk's own, gives true and that box's label.
PORTABLE bool box_walk_step(const BoxTree *tree, BoxWalk *walk, uint32_t *label) {
    const BoxNode node = tree->nodes.at[walk->at];
    const bool met = box_nodes_overlap(&walk->box, &node) &&
                     (!tree->filters.at || box_filters_meet(walk->filter, tree->filters.at[walk->at]));
    const bool leaf = walk->at % 2, descend = met && !leaf;
    walk->at = descend ? node.child : node.skip;
    walk->query.begin = descend ? walk->query.begin : node.skip / 2;
    walk->steps++;
    *label = node.child;
    return met && leaf;
}

PORTABLE uint64_t pair_key(const SearchRound *args, const BoxWalk *walk, uint32_t label) {
    return (uint64_t)min_u32(walk->box.child, label) << args->label_bits | max_u32(walk->box.child, label);
}

// When there is no room to cut it, there are queries enough to fill the device.
PORTABLE void postpone_query(const SearchRound *args, BoxQuery query) {
    const uint64_t length = query.end - query.begin;
    const bool cut = atomic_claim_u32(&args->tally.at->unfinished, 1) < args->most_cuts;
    const uint32_t pieces =
        cut ? (uint32_t)min_u64(PIECES_PER_CUT, divide_up(length, STEPS_PER_ROUND / 2)) : 1;
    const uint32_t slot = atomic_claim_u32(&args->tally.at->postponed, pieces);
    for (uint32_t piece = 0; piece < pieces; piece++) {
        const BoxQuery rest = {query.position, query.begin + (uint32_t)(length * piece / pieces),
                               query.begin + (uint32_t)(length * (piece + 1) / pieces)};
        args->postponed.at[slot + piece] = rest;
    }
}

PORTABLE void box_walk_finish(const SearchRound *args, const BoxWalk *walk, uint32_t index) {
    atomic_claim_u32(&args->tally.at->steps, index < args->resumed_count ? walk->steps : 0);
    if (walk->query.begin < walk->query.end) {
        postpone_query(args, walk->query);
    }
}

PORTABLE void search_boxes(const SearchRound *args, uint32_t index) {
    BoxWalk walk = box_walk_start(args, index);
    uint32_t hits[STEPS_PER_ROUND], count = 0;
    while (box_walk_goes_on(&walk)) {
        count += box_walk_step(&args->tree, &walk, &hits[count]);
    }
    const uint32_t slot = atomic_claim_u32(&args->tally.at->pairs, count);
    for (uint32_t hit = 0; hit < count && slot + hit < args->room; hit++) {
        args->keys.at[slot + hit] = pair_key(args, &walk, hits[hit]);
    }
    box_walk_finish(args, &walk, index);
}
