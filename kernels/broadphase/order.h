// These kernels sort boxes so that neighbours in the order are close in space and similar in shape. The order
// affects only the speed of the search, never its result.
//
// It is a Morton order with two changes. First, a box's code stops subdividing an axis once the box is longer
// than the cell, and records that it stopped. This separates large boxes, rods and sheets from small boxes at
// the level where they would inflate the tree's nodes. Second, boxes that get the same code, such as one of
// several tight clusters, form a run. The next round computes new codes for each run within the run's own
// bounds. The first round's bounds leave out far outliers, which get codes on a logarithmic scale.
#pragma once

#include "kernels/broadphase/boxes.h"
#include "kernels/device/atomics.h"

enum {
    LONG_RUN = 16, // shorter runs are left as they are
    MOST_ORDER_ROUNDS = 64,
    BOXES_SAMPLED = 1024,
    SAMPLE_GROUPS = 64,
    WIDEST_GROUP = 8, // in widths of the narrowest
    FAR_BITS = 13,    // of a float64: its sign, its exponent and one more
    BOXES_PER_MEASURE = 32,
    GAPS_PER_ROUND = 64,
};

// Of a run's places, as keys. The high ones are complemented, so that all are minima and all ones is empty.
typedef struct RunBounds {
    uint64_t low[3], high[3];
} RunBounds;
DEVICE_POINTER(DeviceRunBounds, RunBounds);

// Each starts as all ones, and only falls.
typedef struct OrderFindings {
    uint32_t invalid, split, long_run; // the first row or position of which it is true
    uint64_t narrowest;                // the least width of a sample's group, as a key
} OrderFindings;
DEVICE_POINTER(DeviceOrderFindings, OrderFindings);

typedef struct Ordering {
    BoxSet boxes;
    uint32_t round;
    uint32_t code_bits;     // a key is its run's first position, and then a code of this many bits
    DeviceU64 keys;         // by position, once a round has sorted them
    DeviceU32 rows;         // likewise
    DeviceU64 new_keys;     // to be sorted
    DeviceU32 new_rows;     // likewise
    DeviceRunBounds bounds; // of each long run, at its first position over LONG_RUN
    DeviceRunBounds groups; // of the first round's sample
    DeviceU16 gaps;         // between each position and the next: the larger, the sooner they part
    DeviceOrderFindings findings;
} Ordering;

// In the first round all the boxes are one run, in the order of their rows.
PORTABLE uint32_t ordered_row(const Ordering *args, uint32_t position) {
    return args->round == 0 ? position : args->rows.at[position];
}

PORTABLE uint32_t run_start(const Ordering *args, uint32_t position) {
    uint32_t low = 0, high = args->round == 0 ? 0 : position;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (args->keys.at[middle] < args->keys.at[position]) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

PORTABLE bool run_is_long(const Ordering *args, uint32_t start) {
    const uint32_t last = start + LONG_RUN - 1;
    return last < args->boxes.count && (args->round == 0 || args->keys.at[last] == args->keys.at[start]);
}

// Half of an interval's centre, or of its one finite end, so that differences cannot overflow. NaN if it has
// neither.
PORTABLE double interval_place(double min, double max) {
    const double low = isfinite(min) ? min : max, high = isfinite(max) ? max : min;
    return isfinite(low) ? low / 4 + high / 4 : NAN;
}

PORTABLE DVec3 box_place(DBox box) {
    return dvec3(interval_place(box.min.x, box.max.x), interval_place(box.min.y, box.max.y),
                 interval_place(box.min.z, box.max.z));
}

PORTABLE void widen_bounds(RunBounds *bounds, DBox places) {
    for (int axis = 0; axis < 3; axis++) {
        atomic_min_u64(&bounds->low[axis], key_of_double(dvec3_axis(places.min, axis)));
        atomic_min_u64(&bounds->high[axis], ~key_of_double(dvec3_axis(places.max, axis)));
    }
}

PORTABLE void widen_run(const Ordering *args, uint32_t start, DBox places) {
    if (run_is_long(args, start)) {
        widen_bounds(&args->bounds.at[start / LONG_RUN], places);
    }
}

PORTABLE DBox places_within(const RunBounds *bounds) {
    const DBox places = {
        dvec3(double_of_key(bounds->low[0]), double_of_key(bounds->low[1]), double_of_key(bounds->low[2])),
        dvec3(double_of_key(~bounds->high[0]), double_of_key(~bounds->high[1]),
              double_of_key(~bounds->high[2]))};
    return places;
}

PORTABLE DVec3 spreads_of(DBox places) {
    return dvec3_max(dvec3_sub(places.max, places.min), dvec3(0, 0, 0));
}

PORTABLE DBox places_with_row(const Ordering *args, DBox places, uint32_t row) {
    const DVec3 place = box_place(box_set_given(&args->boxes, row));
    const DBox grown = {dvec3_min(place, places.min), dvec3_max(place, places.max)}; // passes over a NaN
    return grown;
}

// The first round's bounds are those of a sample, which is taken in small groups.
PORTABLE void sample_box_places(const Ordering *args, uint32_t index) {
    widen_bounds(&args->groups.at[index % SAMPLE_GROUPS],
                 places_with_row(args, dbox_empty(), random_bits(0, index) % args->boxes.count));
}

PORTABLE double group_width(const Ordering *args, uint32_t group) {
    return dvec3_largest(spreads_of(places_within(&args->groups.at[group])));
}

// For each group.
PORTABLE void measure_box_samples(const Ordering *args, uint32_t group) {
    atomic_min_u64(&args->findings.at->narrowest, key_of_double(group_width(args, group)));
}

// For each group. One that is much wider than another has caught an outlier, and is left out.
PORTABLE void join_box_samples(const Ordering *args, uint32_t group) {
    if (group_width(args, group) <= (double)WIDEST_GROUP * double_of_key(args->findings.at->narrowest)) {
        widen_run(args, 0, places_within(&args->groups.at[group]));
    }
}

// In later rounds, for each BOXES_PER_MEASURE positions.
PORTABLE void measure_box_runs(const Ordering *args, uint32_t index) {
    const uint32_t begin = index * BOXES_PER_MEASURE;
    const uint32_t end = min_u32(begin + BOXES_PER_MEASURE, args->boxes.count);
    uint32_t start = run_start(args, begin);
    DBox places = dbox_empty();
    for (uint32_t position = begin; position < end; position++) {
        if (args->keys.at[position] != args->keys.at[start]) {
            widen_run(args, start, places);
            start = position;
            places = dbox_empty();
        }
        places = places_with_row(args, places, args->rows.at[position]);
    }
    widen_run(args, start, places);
}

// A box along one axis of its run's bounds.
typedef struct CodeAxis {
    uint32_t offset; // of its place in the cell, as a fraction
    float length;    // in cells
    int32_t level;   // how often the cell has been halved; negative while it is shorter than the others
} CodeAxis;

// Returns the axes that the run spreads along, a bit for each.
PORTABLE uint32_t code_axes(DBox box, DBox bounds, CodeAxis axes[3]) {
    const DVec3 spreads = spreads_of(bounds);
    const DVec3 offsets = dvec3_sub(box_place(box), bounds.min), lengths = dvec3_sub(box.max, box.min);
    uint32_t spreading = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double spread = dvec3_axis(spreads, axis);
        axes[axis].offset = (uint32_t)clamp_f64(dvec3_axis(offsets, axis) / spread * 0x1p32, 0, UINT32_MAX);
        axes[axis].length = (float)min_f64(dvec3_axis(lengths, axis) / 2 / spread, 2);
        const uint64_t shortfall = (uint64_t)clamp_f64(dvec3_largest(spreads) / spread, 1, 0x1p62);
        axes[axis].level = 1 - (int32_t)bit_width_u64(shortfall);
        spreading |= spread > 0 ? 1U << axis : 0;
    }
    return spreading;
}

// Halves the open axes in turn, longest cell first. Before every second halving of an axis, one more bit
// tells whether the box has outgrown the cell and so closes the axis. When all are closed they open for good.
PORTABLE uint64_t shape_code(CodeAxis axes[3], uint32_t spreading, uint32_t code_bits) {
    uint64_t code = 0;
    uint32_t used = 0, open = spreading;
    bool closing = true;
    while (used < code_bits) {
        for (int axis = 0; axis < 3; axis++) {
            CodeAxis *along = &axes[axis];
            if (closing && open >> axis & 1 && along->level >= 0 && along->level % 2 == 0) {
                const uint32_t outgrown = along->length > 1;
                code = code << 1 | outgrown;
                used++;
                open &= ~(outgrown << axis);
            }
            if (open >> axis & 1 && along->level++ >= 0) {
                code = code << 1 | along->offset >> 31;
                used++;
                along->offset <<= 1;
                along->length *= 2;
            }
        }
        closing = closing && open;
        open = closing ? open : spreading;
    }
    return code >> (used - code_bits);
}

// How far a box lies beyond the bounds along each axis, with a sign.
PORTABLE DVec3 excess_of(DBox box, DBox bounds) {
    const DVec3 place = box_place(box), zero = dvec3(0, 0, 0);
    return dvec3_add(dvec3_max(dvec3_sub(place, bounds.max), zero),
                     dvec3_min(dvec3_sub(place, bounds.min), zero));
}

// A Morton code on a logarithmic scale, after a bit that sets it apart from all others.
PORTABLE uint64_t far_code(DVec3 excess, uint32_t code_bits) {
    uint64_t code = 1;
    for (uint32_t bit = 63; bit > 63 - FAR_BITS; bit--) {
        for (int axis = 0; axis < 3; axis++) {
            code = code << 1 | (key_of_double(dvec3_axis(excess, axis)) >> bit & 1);
        }
    }
    return code >> (1 + 3 * FAR_BITS - code_bits);
}

// Of the boxes that the first round's sample missed, those near its bounds go in the outermost cells.
PORTABLE uint64_t box_code(const Ordering *args, uint32_t row, DBox bounds) {
    const DBox box = box_set_grown(&args->boxes, row);
    const DVec3 excess = excess_of(box, bounds);
    if (args->round == 0 && dvec3_largest(excess) > dvec3_largest(spreads_of(bounds))) {
        return far_code(excess, args->code_bits);
    }
    const uint32_t code_bits = args->code_bits - (args->round == 0);
    CodeAxis axes[3];
    const uint32_t spreading = code_axes(box, bounds, axes);
    // Boxes in one place go by their filters, so that those of a kind can be passed over together.
    const BoxFilter filter = box_set_filter(&args->boxes, row);
    return spreading ? shape_code(axes, spreading, code_bits)
                     : random_bits(filter.groups, filter.mask) >> (64 - code_bits);
}

// For each position.
PORTABLE void code_boxes(const Ordering *args, uint32_t position) {
    const uint32_t row = ordered_row(args, position), start = run_start(args, position);
    const DBox box = box_set_given(&args->boxes, row);
    if (!(box.min.x <= box.max.x && box.min.y <= box.max.y && box.min.z <= box.max.z)) {
        atomic_min_u32(&args->findings.at->invalid, row);
    }
    const uint64_t code =
        run_is_long(args, start) ? box_code(args, row, places_within(&args->bounds.at[start / LONG_RUN])) : 0;
    args->new_keys.at[position] = (uint64_t)start << args->code_bits | code;
    args->new_rows.at[position] = row;
}

// For each position but the last, after the sort. Equal keys part by the bits of their positions.
PORTABLE void mark_box_gaps(const Ordering *args, uint32_t position) {
    if (args->round > 0 && args->gaps.at[position] >= GAPS_PER_ROUND) {
        return;
    }
    const uint64_t difference = args->keys.at[position] ^ args->keys.at[position + 1];
    if (difference) {
        const uint32_t rounds_to_go = MOST_ORDER_ROUNDS - args->round;
        args->gaps.at[position] = (uint16_t)(rounds_to_go * GAPS_PER_ROUND + bit_width_u64(difference));
        if (args->round > 0) {
            atomic_min_u32(&args->findings.at->split, position);
        }
        return;
    }
    args->gaps.at[position] = (uint16_t)bit_width_u32(position ^ (position + 1));
    const uint32_t last = position + LONG_RUN - 1;
    if (last < args->boxes.count && args->keys.at[last] == args->keys.at[position]) {
        atomic_min_u32(&args->findings.at->long_run, position);
    }
}
