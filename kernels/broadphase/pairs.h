// These kernels handle box ids and lists of pairs. The search identifies a box by its label, which is the
// rank of its id. Labels need fewer bits than ids, so the pairs' sort keys are shorter and the sort is
// faster.
#pragma once

#include "kernels/broadphase/boxes.h"
#include "kernels/device/atomics.h"

#define ID_SIGN 0x80000000U // flipped, so that ids sort as unsigned keys

typedef struct Labelling {
    DeviceI32 ids;
    DeviceU32 keys, rows;
    DeviceU32 labels;       // by row
    DeviceU64 first_repeat; // the first row whose id came before, and then that earlier row; or all ones
} Labelling;

PORTABLE void list_box_ids(const Labelling *args, uint32_t row) {
    args->keys.at[row] = (uint32_t)args->ids.at[row] ^ ID_SIGN;
    args->rows.at[row] = row;
}

// For each id, once they are sorted.
PORTABLE void label_boxes(const Labelling *args, uint32_t label) {
    const uint32_t row = args->rows.at[label];
    args->labels.at[row] = label;
    if (label > 0 && args->keys.at[label] == args->keys.at[label - 1]) {
        atomic_min_u64(args->first_repeat.at, (uint64_t)row << 32 | args->rows.at[label - 1]);
    }
}

typedef struct PairNaming {
    DevicePairs pairs; // come as sorted keys
    uint32_t label_bits;
    DeviceU32 id_keys; // by label; or none, when labels are ids
} PairNaming;

PORTABLE int32_t id_of_label(const PairNaming *args, uint64_t label) {
    return (int32_t)(args->id_keys.at ? args->id_keys.at[label] ^ ID_SIGN : (uint32_t)label);
}

PORTABLE void name_pairs(const PairNaming *args, uint32_t index) {
    uint64_t key;
    memcpy(&key, &args->pairs.at[index], sizeof key);
    const Pair pair = {id_of_label(args, key >> args->label_bits),
                       id_of_label(args, key & ((1ULL << args->label_bits) - 1))};
    args->pairs.at[index] = pair;
}

typedef struct PairDifference {
    PairList list, others;
    DeviceU32 missing; // 1 for each pair of the list that is not among the others
    DeviceU32 offsets;
    DevicePairs difference;
} PairDifference;

PORTABLE void mark_missing_pairs(const PairDifference *args, uint32_t index) {
    const Pair pair = args->list.pairs.at[index];
    uint32_t low = 0, high = args->others.count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (pair_precedes(args->others.pairs.at[middle], pair)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    args->missing.at[index] = low == args->others.count || pair_precedes(pair, args->others.pairs.at[low]);
}

PORTABLE void gather_missing_pairs(const PairDifference *args, uint32_t index) {
    if (args->missing.at[index]) {
        args->difference.at[args->offsets.at[index]] = args->list.pairs.at[index];
    }
}
