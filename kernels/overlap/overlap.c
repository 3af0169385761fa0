#include "kernels/overlap/overlap.h"

#include "kernels/overlap/list.h"

enum {
    PAIRS_AT_ONCE = 128,
    RAYS_PER_CELL = 64,
    MOST_CELLS = 1 << 23,
    FREE_STEPS_PER_CELL = 16 * WORK_QUANTUM
};

OverlapSearch overlap_search_start(Stream *stream, Arena *arena, const Bodies *bodies, uint32_t pair_count,
                                   double precision) {
    OverlapSearch search = {.seeking = {.bodies = *bodies, .precision = precision},
                            .arena = arena,
                            .pair_count = pair_count,
                            .cell_capacity = PAIRS_AT_ONCE,
                            .child_capacity = PAIRS_AT_ONCE};
    ARENA_NEW(stream, arena, search.seeking.depths, pair_count);
    ARENA_NEW(stream, arena, search.seeking.radius_bits, pair_count);
    ARENA_NEW(stream, arena, search.seeking.cells, PAIRS_AT_ONCE);
    ARENA_NEW(stream, arena, search.seeking.children, PAIRS_AT_ONCE);
    ARENA_NEW(stream, arena, search.seeking.child_count, 1);
    DEVICE_FILL(stream, search.seeking.child_count, 0, 1);
    search.depths = search.seeking.depths;
    return search;
}

static void make_room(OverlapSearch *search, Stream *stream, uint32_t children) {
    if (children > search->child_capacity) {
        const DeviceBallCells old = search->seeking.children;
        search->child_capacity = max_u32(children, 2 * search->child_capacity);
        ARENA_NEW(stream, search->arena, search->seeking.children, search->child_capacity);
        DEVICE_COPY(stream, search->seeking.children, old, search->child_count);
    }
}

// The children become the cells.
static void end_level(OverlapSearch *search, Stream *stream) {
    BallSeeking *seeking = &search->seeking;
    launch_settle_depths(stream, search->pairs_started - seeking->first_pair, seeking);
    DEVICE_FILL(stream, seeking->child_count, 0, 1);
    const DeviceBallCells spent = seeking->cells;
    const uint32_t capacity = search->cell_capacity;
    seeking->cells = seeking->children;
    seeking->children = spent;
    search->cell_capacity = search->child_capacity;
    search->child_capacity = capacity;
    search->cell_count = search->child_count;
    search->cells_done = search->child_count = 0;
}

bool overlap_search_advance(OverlapSearch *search, Stream *stream, const Limits *limits, Error *error) {
    BallSeeking *seeking = &search->seeking;
    if (search->cell_count == 0) {
        seeking->first_pair = search->pairs_started;
        search->cell_count = min_u32(PAIRS_AT_ONCE, search->pair_count - search->pairs_started);
        search->pairs_started += search->cell_count;
        launch_start_ball_cells(stream, search->cell_count, seeking);
    }
    const uint32_t count = (uint32_t)min_u64(search->cell_count - search->cells_done,
                                             divide_up(stream_slice(stream), RAYS_PER_CELL));
    make_room(search, stream, search->child_count + count * MOST_CHILD_CELLS);
    BallSeeking slice = *seeking;
    slice.cells = DEVICE_OFFSET(seeking->cells, search->cells_done);
    slice.meter = stream_work_meter(stream, limits->max_work + (uint64_t)count * FREE_STEPS_PER_CELL);
    launch_search_ball_cells(stream, count, &slice);
    search->child_count = stream_read_u32(stream, seeking->child_count, 0);
    search->cells_done += count;
    if (search->child_count > MOST_CELLS) {
        return FAIL(error, ERROR_WORK_LIMIT,
                    "precision: measuring these overlaps so finely takes more than %d cells at once; give a "
                    "larger one",
                    MOST_CELLS);
    }
    if (search->cells_done == search->cell_count) {
        end_level(search, stream);
    }
    search->is_done = search->cell_count == 0 && search->pairs_started == search->pair_count;
    return stream_check_work(stream, error);
}
