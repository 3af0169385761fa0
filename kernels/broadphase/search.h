// The search for pairs. Each box looks among those after it in the tree, for a bounded number of steps a
// round. What is left is cut into ranges for the next round, so a huge box is searched by many threads.
#pragma once

#include "kernels/broadphase/tree.h"

enum { STEPS_PER_ROUND = 256, PIECES_PER_CUT = 32, HITS_HELD = 32 };

// The box at one position, against those at a range of others.
typedef struct BoxQuery {
    uint32_t position, begin, end;
} BoxQuery;
DEVICE_POINTER(DeviceBoxQueries, BoxQuery);

// Of one round. A GPU merges a warp's additions to a counter into one only if it has 32 bits, so a round is
// kept small enough for them.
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

PORTABLE void record_hits(const SearchRound *args, uint32_t label, const uint32_t *hits, uint32_t count) {
    const uint32_t slot = atomic_add_u32(&args->tally.at->pairs, count);
    for (uint32_t hit = 0; hit < count && slot + count <= args->room; hit++) {
        args->keys.at[slot + hit] =
            (uint64_t)min_u32(label, hits[hit]) << args->label_bits | max_u32(label, hits[hit]);
    }
}

// When there is no room to cut it, there are queries enough to fill the device.
PORTABLE void postpone_query(const SearchRound *args, BoxQuery query) {
    const uint64_t length = query.end - query.begin;
    const bool cut = atomic_add_u32(&args->tally.at->unfinished, 1) < args->most_cuts;
    const uint32_t pieces =
        cut ? (uint32_t)min_u64(PIECES_PER_CUT, divide_up(length, STEPS_PER_ROUND / 2)) : 1;
    const uint32_t slot = atomic_add_u32(&args->tally.at->postponed, pieces);
    for (uint32_t piece = 0; piece < pieces; piece++) {
        const BoxQuery rest = {query.position, query.begin + (uint32_t)(length * piece / pieces),
                               query.begin + (uint32_t)(length * (piece + 1) / pieces)};
        args->postponed.at[slot + piece] = rest;
    }
}

// For each resumed query, and then each fresh one.
PORTABLE void search_boxes(const SearchRound *args, uint32_t index) {
    const BoxTree tree = args->tree;
    const uint32_t fresh = args->first_fresh + (index - args->resumed_count);
    BoxQuery query = {fresh, fresh + 1, tree.count};
    if (index < args->resumed_count) {
        query = args->resumed.at[index];
    }
    const BoxNode box = tree.nodes.at[box_leaf_at(query.position)];
    BoxFilter filter = {0, 0};
    if (tree.filters.at) {
        filter = tree.filters.at[box_leaf_at(query.position)];
    }
    uint32_t hits[HITS_HELD], hit_count = 0;
    uint32_t at = box_leaf_at(query.begin), steps = 0;
    for (; steps < STEPS_PER_ROUND && query.begin < query.end; steps++) {
        const BoxNode node = tree.nodes.at[at];
        const bool met = box_nodes_overlap(&box, &node) &&
                         (!tree.filters.at || box_filters_meet(filter, tree.filters.at[at]));
        const bool leaf = at % 2, descend = met && !leaf;
        if (met && leaf) {
            hits[hit_count++] = node.child;
        }
        if (hit_count == HITS_HELD) {
            record_hits(args, box.child, hits, hit_count);
            hit_count = 0;
        }
        at = descend ? node.child : node.skip;
        query.begin = descend ? query.begin : node.skip / 2;
    }
    record_hits(args, box.child, hits, hit_count);
    if (args->resumed_count > 0) {
        atomic_add_u32(&args->tally.at->steps, index < args->resumed_count ? steps : 0);
    }
    if (query.begin < query.end) {
        postpone_query(args, query);
    }
}
