#include "kernels/broadphase/broadphase.h"

#include <inttypes.h>

#include "kernels/broadphase/build.h"
#include "kernels/broadphase/list.h"

enum {
    // The first room for pairs. Packed cubes, each touching 26 others, need 13.
    USUAL_PAIRS_PER_BOX = 16,
    // Steps that do not count against max_work, since they grow only with the input and the answer.
    FREE_STEPS_PER_BOX = 1024,
    FREE_STEPS_PER_PAIR = 16,
    BYTES_PER_BOX = 400, // the input, the tree, the queries, and the usual pairs before and after their sort
};

size_t pair_search_estimate(uint32_t box_count) {
    return (size_t)box_count * BYTES_PER_BOX;
}

static bool label_by_id(PairSearch *search, Stream *stream, const BoxSet *boxes, DeviceU32 *labels,
                        Error *error) {
    const uint32_t count = boxes->count;
    ARENA_NEW(stream, search->arena, search->id_keys, count);
    SCRATCH_NEW(stream, *labels, count);
    const ScratchMark mark = stream_mark(stream);
    Labelling listed = {.ids = boxes->ids}, sorted = {.keys = search->id_keys, .labels = *labels};
    SCRATCH_NEW(stream, listed.keys, count);
    SCRATCH_NEW(stream, listed.rows, count);
    SCRATCH_NEW(stream, sorted.rows, count);
    SCRATCH_NEW(stream, sorted.first_repeat, 1);
    DEVICE_FILL(stream, sorted.first_repeat, 0xFF, 1);
    launch_list_box_ids(stream, count, &listed);
    stream_sort_u32(stream, listed.keys, listed.rows, sorted.keys, sorted.rows, count, 32);
    launch_label_boxes(stream, count, &sorted);
    const uint64_t repeat = stream_read_u64(stream, sorted.first_repeat, 0);
    stream_release(stream, mark);
    if (!stream_ok(stream, error)) {
        return false;
    }
    if (repeat != UINT64_MAX) {
        const uint32_t row = (uint32_t)(repeat >> 32);
        int32_t id;
        DOWNLOAD(stream, &id, DEVICE_OFFSET(boxes->ids, row), 1);
        return FAIL(error, ERROR_INVALID, "ids: row %u repeats %d, the id of row %u; each box needs its own",
                    row, id, (uint32_t)repeat);
    }
    return true;
}

static uint64_t most_pairs(const PairSearch *search) {
    return min_u64(search->limits->max_pairs, INT32_MAX);
}

static void start_pass(PairSearch *search, Stream *stream, uint64_t key_capacity) {
    search->key_capacity = key_capacity;
    ARENA_NEW(stream, search->arena, search->keys, key_capacity);
    search->round.first_fresh = 0;
    search->count = search->steps = 0;
}

bool pair_search_start(PairSearch *search, Stream *stream, Arena *arena, const BoxSet *boxes,
                       const Limits *limits, bool count_only, Error *error) {
    *search = (PairSearch){
        .arena = arena,
        .limits = limits,
        .count_only = count_only,
        .round_size = min_u32(boxes->count, min_u32(stream_slice(stream), MOST_ROUND_QUERIES / 2)),
        .round.label_bits = bit_width_u32(boxes->count - 1),
        .done = boxes->count < 2,
    };
    DeviceU32 labels = {NULL};
    if ((boxes->ids.at && !label_by_id(search, stream, boxes, &labels, error)) ||
        !box_tree_build(stream, arena, boxes, labels, &search->round.tree, error)) {
        return false;
    }
    ARENA_NEW(stream, arena, search->round.resumed, 2 * search->round_size);
    ARENA_NEW(stream, arena, search->round.postponed, 2 * search->round_size);
    ARENA_NEW(stream, arena, search->round.tally, 1);
    const uint64_t usual = min_u64((uint64_t)boxes->count * USUAL_PAIRS_PER_BOX, most_pairs(search));
    start_pass(search, stream, count_only ? 0 : usual);
    return stream_ok(stream, error);
}

static void run_round(PairSearch *search, Stream *stream) {
    SearchRound *round = &search->round;
    const uint32_t vacant = search->round_size - min_u32(search->round_size, round->resumed_count);
    const uint32_t fresh = min_u32(vacant, round->tree.count - round->first_fresh);
    const uint32_t queries = round->resumed_count + fresh;
    const uint64_t kept = min_u64(search->count, search->key_capacity);
    round->most_cuts = (2 * search->round_size - queries) / (PIECES_PER_CUT - 1);
    round->keys = DEVICE_OFFSET(search->keys, kept);
    round->room = search->key_capacity - kept;
    DEVICE_FILL(stream, round->tally, 0, 1);
    launch_search_boxes(stream, queries, round);

    SearchTally tally;
    DOWNLOAD(stream, &tally, round->tally, 1);
    search->count += tally.pairs;
    search->steps += tally.steps;
    const DeviceBoxQueries spent = round->resumed;
    round->resumed = round->postponed;
    round->postponed = spent;
    round->resumed_count = tally.postponed;
    round->first_fresh += fresh;
}

static bool check_limits(const PairSearch *search, Error *error) {
    if (search->count > most_pairs(search)) {
        return FAIL(error, ERROR_WORK_LIMIT,
                    "the boxes overlap in more than %" PRIu64 " pairs, which is the limit (max-pairs)",
                    most_pairs(search));
    }
    const uint64_t free_steps =
        (uint64_t)search->round.tree.count * FREE_STEPS_PER_BOX + search->count * FREE_STEPS_PER_PAIR;
    if (search->steps > free_steps && search->steps - free_steps > search->limits->max_work) {
        return FAIL(
            error, ERROR_WORK_LIMIT,
            "the boxes are degenerate: so many lie together without pairing that the search looked at "
            "more than %" PRIu64 " candidates (max-work)",
            search->limits->max_work);
    }
    return true;
}

bool pair_search_advance(PairSearch *search, Stream *stream, Error *error) {
    if (search->done) {
        return true;
    }
    run_round(search, stream);
    if (!stream_ok(stream, error) || !check_limits(search, error)) {
        return false;
    }
    if (search->round.resumed_count == 0 && search->round.first_fresh == search->round.tree.count) {
        // Pairs that found no room were still counted, so a second pass has just the room that it needs.
        search->done = search->count_only || search->count <= search->key_capacity;
        if (!search->done) {
            start_pass(search, stream, search->count);
        }
    }
    return stream_ok(stream, error);
}

double pair_search_progress(const PairSearch *search) {
    return search->done ? 1 : (double)search->round.first_fresh / search->round.tree.count;
}

PairList pair_search_take(const PairSearch *search, Stream *stream, Arena *arena) {
    PairList list = {.count = (uint32_t)search->count};
    ARENA_NEW(stream, arena, list.pairs, list.count);
    const uint32_t label_bits = search->round.label_bits;
    stream_sort_u64(stream, search->keys, NO_VALUES, (DeviceU64){(uint64_t *)list.pairs.at}, NO_VALUES,
                    list.count, 2 * label_bits);
    launch_name_pairs(stream, list.count, &(PairNaming){list.pairs, label_bits, search->id_keys});
    return list;
}

bool broadphase_find_pairs(Stream *stream, const BoxSet *boxes, const Limits *limits, PairList *pairs,
                           Error *error) {
    PairSearch search;
    bool ok = pair_search_start(&search, stream, stream_scratch(stream), boxes, limits, false, error);
    while (ok && !search.done) {
        ok = pair_search_advance(&search, stream, error);
    }
    if (ok) {
        *pairs = pair_search_take(&search, stream, stream_scratch(stream));
    }
    return ok && stream_ok(stream, error);
}

PairList pair_list_difference(Stream *stream, PairList list, PairList others) {
    PairDifference args = {.list = list, .others = others};
    SCRATCH_NEW(stream, args.missing, list.count);
    SCRATCH_NEW(stream, args.offsets, (size_t)list.count + 1);
    launch_mark_missing_pairs(stream, list.count, &args);
    stream_scan_u32(stream, args.missing, args.offsets, list.count);
    const uint32_t count = stream_read_u32(stream, args.offsets, list.count);
    SCRATCH_NEW(stream, args.difference, count);
    launch_gather_missing_pairs(stream, list.count, &args);
    return (PairList){args.difference, count};
}
