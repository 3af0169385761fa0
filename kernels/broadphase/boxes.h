// These are the broadphase's input and output types. Their arrays are in device memory.
#pragma once

#include "kernels/device/memory.h"

DEVICE_POINTER(DeviceWideBoxes, DBox);

// Sides may be infinite. The search checks the values, so they may come straight from a client.
typedef struct BoxSet {
    uint32_t count; // below 2^31
    DeviceBoxes narrow;
    DeviceWideBoxes wide;    // in place of `narrow`
    double margin;           // added to every side, in float64; finite and not negative
    DeviceI32 ids;           // or none, for the rows' numbers
    DeviceU32 groups, masks; // each may be none, for all bits set
} BoxSet;

// Two ids, the smaller first.
typedef struct Pair {
    ALIGNED(8) int32_t first;
    int32_t second;
} Pair;
DEVICE_POINTER(DevicePairs, Pair);

// In ascending order, each once.
typedef struct PairList {
    DevicePairs pairs;
    uint32_t count;
} PairList;

// The groups and the mask of a box, or the unions of several boxes'.
typedef struct BoxFilter {
    ALIGNED(8) uint32_t groups;
    uint32_t mask;
} BoxFilter;
DEVICE_POINTER(DeviceBoxFilters, BoxFilter);

PORTABLE bool pair_precedes(Pair a, Pair b) {
    return a.first != b.first ? a.first < b.first : a.second < b.second;
}

PORTABLE DBox box_set_given(const BoxSet *set, uint32_t row) {
    if (set->wide.at) {
        return set->wide.at[row];
    }
    return box_widen(set->narrow.at[row]);
}

PORTABLE DBox box_grown(DBox box, double margin) {
    const DVec3 margins = dvec3(margin, margin, margin);
    const DBox grown = {dvec3_sub(box.min, margins), dvec3_add(box.max, margins)};
    return grown;
}

PORTABLE DBox box_set_grown(const BoxSet *set, uint32_t row) {
    return box_grown(box_set_given(set, row), set->margin);
}

PORTABLE bool box_set_is_filtered(const BoxSet *set) {
    return set->groups.at || set->masks.at;
}

PORTABLE BoxFilter box_set_filter(const BoxSet *set, uint32_t row) {
    const BoxFilter filter = {set->groups.at ? set->groups.at[row] : UINT32_MAX,
                              set->masks.at ? set->masks.at[row] : UINT32_MAX};
    return filter;
}

PORTABLE bool box_filters_meet(BoxFilter a, BoxFilter b) {
    return (a.groups & b.mask) && (b.groups & a.mask);
}
