// This measures how deeply pairs of solids overlap: the diameter of the largest ball that is inside both.
// The method is in balls.h. Start a search, and advance it until it is done.
#pragma once

#include "kernels/base/limits.h"
#include "kernels/overlap/cell.h"

typedef struct OverlapSearch {
    BallSeeking seeking;
    Arena *arena;
    uint32_t pair_count, pairs_started;
    uint32_t cell_count, cells_done, child_count;
    uint32_t cell_capacity, child_capacity;
    DeviceF64 depths; // by pair, once it is done
    bool is_done;
} OverlapSearch;

// No depth is too large, and none is too small by more than `precision`. With 0 for that, each pair has a
// thousandth of its smaller body's size. The search keeps its memory in `arena`.
OverlapSearch overlap_search_start(Stream *stream, Arena *arena, const Bodies *bodies, uint32_t pair_count,
                                   double precision);

// Does a slice of the work. A precision that needs too many cells is ERROR_WORK_LIMIT.
bool overlap_search_advance(OverlapSearch *search, Stream *stream, const Limits *limits, Error *error);
