// The broadphase finds all pairs of overlapping boxes. Start a search, advance it until it is done, and then
// take its pairs.
#pragma once

#include "kernels/base/limits.h"
#include "kernels/broadphase/search.h"
#include "kernels/device/stream.h"

typedef struct PairSearch {
    Arena *arena;
    const Limits *limits;
    bool count_only;
    DeviceU32 id_keys;
    DeviceU64 keys;
    uint64_t key_capacity;
    uint32_t round_size; // in queries, before cuts
    SearchRound round;
    uint64_t steps; // of queries that outlasted a round
    uint64_t count; // of the pairs found so far
    bool done;
} PairSearch;

// About the most device memory that a search of this many boxes holds, with a usual number of pairs.
size_t pair_search_estimate(uint32_t box_count);

// The search keeps its memory in `arena`, and has no more need of `boxes`. A box with a NaN, a min above its
// max, or a repeated id is ERROR_INVALID with the row. With `count_only` there will be no pairs to take.
bool pair_search_start(PairSearch *search, Stream *stream, Arena *arena, const BoxSet *boxes,
                       const Limits *limits, bool count_only, Error *error);

// Does a slice of the work. Past max_pairs or max_work it is ERROR_WORK_LIMIT.
bool pair_search_advance(PairSearch *search, Stream *stream, Error *error);

// From 0 to 1.
double pair_search_progress(const PairSearch *search);

// Of a search that is done, in `arena`.
PairList pair_search_take(const PairSearch *search, Stream *stream, Arena *arena);

// All of the above at once, in scratch memory.
bool broadphase_find_pairs(Stream *stream, const BoxSet *boxes, const Limits *limits, PairList *pairs,
                           Error *error);

// The pairs of `list` that are not among `others`, in scratch memory.
PairList pair_list_difference(Stream *stream, PairList list, PairList others);
