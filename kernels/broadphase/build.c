#include "kernels/broadphase/build.h"

#include "kernels/broadphase/list.h"

enum { MOST_CODE_BITS = 40 }; // five passes of the sort, and cells enough for any even spread of boxes
_Static_assert(MOST_CODE_BITS <= 1 + 3 * FAR_BITS, "far_code must fill a code");

static bool refuse_row(Stream *stream, const BoxSet *boxes, uint32_t row, Error *error) {
    DBox box;
    if (boxes->wide.at) {
        DOWNLOAD(stream, &box, DEVICE_OFFSET(boxes->wide, row), 1);
    } else {
        Box narrow;
        DOWNLOAD(stream, &narrow, DEVICE_OFFSET(boxes->narrow, row), 1);
        box = box_widen(narrow);
    }
    int axis = 0;
    while (axis < 2 && dvec3_axis(box.min, axis) <= dvec3_axis(box.max, axis)) {
        axis++;
    }
    const double min = dvec3_axis(box.min, axis), max = dvec3_axis(box.max, axis);
    if (isnan(min) || isnan(max)) {
        return FAIL(error, ERROR_INVALID,
                    "boxes: row %u has NaN or null in %c; a side is a number, \"inf\" or \"-inf\"", row,
                    "xyz"[axis]);
    }
    const int digits = boxes->wide.at ? 17 : 9;
    return FAIL(error, ERROR_INVALID,
                "boxes: row %u has its min above its max in %c (%.*g > %.*g); a row is min x, y, z and then "
                "max x, y, z",
                row, "xyz"[axis], digits, min, digits, max);
}

static OrderFindings order_once(Stream *stream, const Ordering *ordering) {
    const uint32_t count = ordering->boxes.count;
    const bool first = ordering->round == 0;
    DEVICE_FILL(stream, ordering->findings, 0xFF, 1);
    DEVICE_FILL(stream, ordering->bounds, 0xFF, first ? 1 + SAMPLE_GROUPS : count / LONG_RUN);
    if (!first) {
        launch_measure_box_runs(stream, (uint32_t)divide_up(count, BOXES_PER_MEASURE), ordering);
    } else if (count >= LONG_RUN) {
        launch_sample_box_places(stream, BOXES_SAMPLED, ordering);
        launch_measure_box_samples(stream, SAMPLE_GROUPS, ordering);
        launch_join_box_samples(stream, SAMPLE_GROUPS, ordering);
    }
    launch_code_boxes(stream, count, ordering);
    stream_sort_u64(stream, ordering->new_keys, ordering->new_rows, ordering->keys, ordering->rows, count,
                    ordering->code_bits + (first ? 0 : bit_width_u32(count)));
    launch_mark_box_gaps(stream, count - 1, ordering);
    OrderFindings findings;
    DOWNLOAD(stream, &findings, ordering->findings, 1);
    return findings;
}

// Fills the build's rows and gaps.
static bool order_boxes(Stream *stream, const BoxTreeBuild *build, Error *error) {
    const uint32_t count = build->boxes.count;
    Ordering ordering = {
        .boxes = build->boxes,
        .code_bits = min_u32(MOST_CODE_BITS, 64 - bit_width_u32(count)),
        .rows = build->rows,
        .gaps = build->gaps,
    };
    const ScratchMark mark = stream_mark(stream);
    SCRATCH_NEW(stream, ordering.keys, count);
    SCRATCH_NEW(stream, ordering.new_keys, count);
    SCRATCH_NEW(stream, ordering.new_rows, count);
    SCRATCH_NEW(stream, ordering.bounds, max_u32(count / LONG_RUN, SAMPLE_GROUPS) + 1);
    ordering.groups = DEVICE_OFFSET(ordering.bounds, 1);
    SCRATCH_NEW(stream, ordering.findings, 1);
    for (bool again = true; again && ordering.round < MOST_ORDER_ROUNDS; ordering.round++) {
        const OrderFindings findings = order_once(stream, &ordering);
        if (!stream_ok(stream, error)) {
            return false;
        }
        if (findings.invalid < count) {
            return refuse_row(stream, &build->boxes, findings.invalid, error);
        }
        again = findings.long_run < count && (ordering.round == 0 || findings.split < count);
    }
    stream_release(stream, mark);
    return true;
}

static void rank_sides(Stream *stream, BoxTreeBuild *build) {
    const uint32_t sides = 2 * build->boxes.count;
    for (int axis = 0; axis < 3; axis++) {
        SCRATCH_NEW(stream, build->ranks[axis], sides);
    }
    const ScratchMark mark = stream_mark(stream);
    SideRanking listed = {.boxes = build->boxes}, sorted = {0};
    SCRATCH_NEW(stream, listed.keys, sides);
    SCRATCH_NEW(stream, listed.sides, sides);
    SCRATCH_NEW(stream, sorted.keys, sides);
    SCRATCH_NEW(stream, sorted.sides, sides);
    for (; listed.axis < 3; listed.axis++) {
        launch_list_box_sides(stream, build->boxes.count, &listed);
        stream_sort_u64(stream, listed.keys, listed.sides, sorted.keys, sorted.sides, sides, 64);
        sorted.ranks = build->ranks[listed.axis];
        launch_rank_box_sides(stream, sides, &sorted);
    }
    stream_release(stream, mark);
}

bool box_tree_build(Stream *stream, Arena *arena, const BoxSet *boxes, DeviceU32 labels, BoxTree *tree,
                    Error *error) {
    const uint32_t count = boxes->count;
    *tree = (BoxTree){.count = count};
    if (count == 0) {
        return true;
    }
    ARENA_NEW(stream, arena, tree->nodes, 2 * count);
    if (box_set_is_filtered(boxes)) {
        ARENA_NEW(stream, arena, tree->filters, 2 * count);
    }
    const ScratchMark mark = stream_mark(stream);
    BoxTreeBuild build = {.boxes = *boxes, .labels = labels, .tree = *tree};
    SCRATCH_NEW(stream, build.rows, count);
    SCRATCH_NEW(stream, build.gaps, count);
    if (!order_boxes(stream, &build, error)) {
        return false;
    }
    if (boxes->wide.at || boxes->margin > 0) {
        rank_sides(stream, &build);
    }
    SCRATCH_NEW(stream, build.far_ends, count);
    DEVICE_FILL(stream, build.far_ends, 0xFF, count);
    launch_build_box_tree(stream, count, &build);
    stream_release(stream, mark);
    return stream_ok(stream, error);
}
