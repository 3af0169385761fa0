// These kernels find the closed shells, and how each should be wound. They join triangles in a union-find
// forest that has two nodes for each: 2 t is triangle t as it is wound, and 2 t + 1 is the same turned over.
// Node 2 t then has the root 2 r if it agrees with its shell's first triangle r, and 2 r + 1 if it does not.
#pragma once

#include "kernels/solids/closed/shells.h"
#include "kernels/solids/topology_kernels.h"

enum { TALLY_RUN = 32 };

typedef struct Sealing {
    DeviceVec3 positions, snapped;
    DeviceTriangles welded;
    DeviceU32 twins;
    DeviceU32 moved; // a flag for each vertex
    double grid;
} Sealing;

// Moves the ends of a side that has no twin onto the grid. The first side to reach a vertex moves it.
PORTABLE void shells_seal(const Sealing *args, uint32_t side) {
    const uint32_t ends[] = {side_start(args->welded, side), side_end(args->welded, side)};
    for (int end = 0; end < 2 && args->twins.at[side] == NO_TWIN && ends[0] != ends[1]; end++) {
        if (atomic_exchange_u32(&args->moved.at[ends[end]], 1)) {
            continue;
        }
        const DVec3 steps = dvec3_scale(vec3_widen(args->positions.at[ends[end]]), 1 / args->grid);
        args->snapped.at[ends[end]] =
            dvec3_narrow(dvec3_scale(dvec3(rint(steps.x), rint(steps.y), rint(steps.z)), args->grid));
    }
}

// Taking the shell to be wound as its first triangle is.
typedef struct ShellTally {
    uint64_t volume; // signed, in units that make the sum exact
    uint32_t votes;  // signed: the triangles that are wound so, less the others
    uint32_t open;
} ShellTally;

DEVICE_POINTER(DeviceShellTallies, ShellTally);

typedef struct Closing {
    DeviceVec3 positions;
    DeviceTriangles welded; // these two as in a Topology
    DeviceU32 twins;
    uint32_t triangle_count;
    DeviceU32 part_starts; // or NULL
    uint32_t part_count;
    double per_volume;

    DeviceU32 parents;
    DeviceShellTallies tallies; // at each shell's first triangle
    DeviceU64 totals;           // how many shells are closed, and their signed volume
    DeviceU64 marks;
} Closing;

PORTABLE uint32_t closing_twin(const Closing *args, uint32_t side) {
    const uint32_t twin = args->twins.at[side], *starts = args->part_starts.at;
    return twin != NO_TWIN && starts &&
                   run_holding(starts, args->part_count, side / 3) !=
                       run_holding(starts, args->part_count, twin / 6)
               ? NO_TWIN
               : twin;
}

PORTABLE void shells_start(const Closing *args, uint32_t node) {
    args->parents.at[node] = node;
}

PORTABLE void shells_join(const Closing *args, uint32_t side) {
    const uint32_t twin = closing_twin(args, side);
    for (uint32_t turned = 0; turned < 2 && twin != NO_TWIN && twin / 2 < side; turned++) {
        shells_unite(args->parents.at, side / 3 * 2 + turned, twin / 6 * 2 + (turned ^ twin % 2));
    }
}

PORTABLE void shell_tally_add(ShellTally *sum, const ShellTally *more) {
    atomic_add_u64(&sum->volume, more->volume);
    atomic_add_u32(&sum->votes, more->votes);
    atomic_or_u32(&sum->open, more->open);
}

// For each run of triangles. A shell that has only one side, like a Klein bottle, counts as open.
PORTABLE void shells_tally(const Closing *args, uint32_t run) {
    const ShellTally nothing = {0, 0, 0};
    ShellTally pending = nothing;
    uint32_t shell = run * TALLY_RUN;
    for (uint32_t triangle = run * TALLY_RUN; triangle < min_u32((run + 1) * TALLY_RUN, args->triangle_count);
         triangle++) {
        const uint32_t root = shell_root(args->parents.at, 2 * triangle);
        if (root / 2 != shell) {
            shell_tally_add(&args->tallies.at[shell], &pending);
            shell = root / 2;
            pending = nothing;
        }
        const DVec3 apex = vec3_widen(args->positions.at[side_start(args->welded, 3 * shell)]);
        DVec3 arms[3];
        for (uint32_t corner = 0; corner < 3; corner++) {
            const uint32_t side = 3 * triangle + corner;
            arms[corner] = dvec3_sub(vec3_widen(args->positions.at[side_start(args->welded, side)]), apex);
            pending.open |= closing_twin(args, side) == NO_TWIN;
        }
        const int32_t sign = root % 2 ? -1 : 1;
        pending.open |= root == shell_root(args->parents.at, 2 * triangle + 1);
        pending.votes += (uint32_t)sign;
        pending.volume +=
            (uint64_t)(int64_t)(dvec3_dot(arms[0], dvec3_cross(arms[1], arms[2])) * args->per_volume * sign);
    }
    shell_tally_add(&args->tallies.at[shell], &pending);
}

// As most of it is wound.
PORTABLE int64_t shell_volume(const ShellTally *tally) {
    return (int64_t)((int32_t)tally->votes < 0 ? -tally->volume : tally->volume);
}

PORTABLE void shells_total(const Closing *args, uint32_t triangle) {
    const ShellTally *tally = &args->tallies.at[triangle];
    if (args->parents.at[(size_t)2 * triangle] == 2 * triangle && !tally->open) {
        atomic_add_u64(&args->totals.at[0], 1);
        atomic_add_u64(&args->totals.at[1], (uint64_t)shell_volume(tally));
    }
}

PORTABLE void shells_mark(const Closing *args, uint32_t triangle) {
    enum { SIZE_BITS = 18 };
    const uint32_t root = shell_root(args->parents.at, 2 * triangle);
    const ShellTally *tally = &args->tallies.at[root / 2];
    const int64_t volume = shell_volume(tally);
    const bool miswound = root % 2 != ((int32_t)tally->votes < 0);
    const bool is_cavity = (volume < 0) != ((int64_t)args->totals.at[1] < 0);
    const uint32_t size = (key_of_f32(fabsf((float)volume)) & INT32_MAX) >> (31 - SIZE_BITS);
    const uint64_t key = ((uint64_t)is_cavity << SIZE_BITS | size) << KEY_TRIANGLE_BITS | root / 2;
    args->marks.at[triangle] =
        tally->open ? MARK_OPEN
                    : key << MARK_FLAG_BITS | (volume < 0 ? MARK_INWARD : 0) | (miswound ? MARK_MISWOUND : 0);
}
