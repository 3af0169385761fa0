// These kernels find how a mesh's triangles join, and what they enclose. Side 3 t + c runs from corner c of
// triangle t to the next corner, and an edge goes by the number of its first side.
#pragma once

#include "kernels/collide/predicates.h"
#include "kernels/device/atomics.h"
#include "kernels/device/memory.h"
#include "kernels/solids/search.h"

#define NO_TWIN UINT32_MAX
#define NO_SHELL UINT32_MAX

enum {
    COUNT_SHELLS,
    COUNT_INWARD_SHELLS, // of negative volume
    COUNT_BOUNDARY_EDGES,
    COUNT_NONMANIFOLD_EDGES,
    COUNT_MISWOUND_EDGES,
    COUNT_DEGENERATE,
    TOPOLOGY_COUNTS,
};

// Integrals over some triangles, and over the tetrahedra between them and a centre.
typedef struct Moments {
    double area, volume;
    double first[3];     // of x, y and z
    double second[3][3]; // of their products
} Moments;
DEVICE_POINTER(DeviceMoments, Moments);

enum { MOMENTS_RUN = 128 };

typedef struct Joining {
    DeviceVec3 positions;
    DeviceTriangles given;
    uint32_t triangle_count;
    DeviceU32 first_vertices; // by vertex: the lowest at its position

    // By triangle. One with two corners at one position has all three made equal, and joins nothing.
    DeviceTriangles welded;
    DeviceU8 degenerate; // it has no area
    DeviceU32 shells;    // the lowest triangle that edges lead to, or NO_SHELL
    DeviceU64 volumes;   // at that triangle: the shell's, in units that make the sum exact
    double per_volume;

    // By side.
    DeviceU32 edges, last_sides;
    DeviceU64 uses;  // at an edge: its sides that run to the higher vertex, and above them the others
    DeviceU32 flaws; // 1 at an edge that is on the boundary, non-manifold or miswound
    // Twice the side that it is paired with, plus 1 if the two run the same way; or NO_TWIN.
    DeviceU32 twins;
    DeviceU32 keys, sides; // only where edges have more than two sides: by edge and then direction

    DVec3 centre;
    DeviceMoments moments; // for each run of triangles
    DeviceU32 counts;
} Joining;

PORTABLE uint32_t side_start(DeviceTriangles triangles, uint32_t side) {
    return triangles.at[side / 3].corners[side % 3];
}

PORTABLE uint32_t side_end(DeviceTriangles triangles, uint32_t side) {
    return triangles.at[side / 3].corners[(side + 1) % 3];
}

PORTABLE uint32_t side_descends(const Joining *args, uint32_t side) {
    return side_start(args->welded, side) > side_end(args->welded, side);
}

PORTABLE void topology_weld(const Joining *args, uint32_t triangle) {
    uint32_t vertices[3];
    DVec3 at[3];
    for (int corner = 0; corner < 3; corner++) {
        vertices[corner] = args->first_vertices.at[args->given.at[triangle].corners[corner]];
        at[corner] = vec3_widen(args->positions.at[vertices[corner]]);
    }
    const bool collapsed =
        vertices[0] == vertices[1] || vertices[1] == vertices[2] || vertices[2] == vertices[0];
    bool degenerate = true;
    for (int axis = 0; axis < 3 && degenerate && !collapsed; axis++) {
        degenerate = turn_sign(at[0], at[1], at[2], axis) == 0;
    }
    for (int corner = 0; corner < 3; corner++) {
        args->welded.at[triangle].corners[corner] = vertices[collapsed ? 0 : corner];
    }
    args->degenerate.at[triangle] = degenerate;
    args->shells.at[triangle] = collapsed ? NO_SHELL : triangle;
    args->volumes.at[triangle] = 0;
    if (degenerate) {
        atomic_add_u32(&args->counts.at[COUNT_DEGENERATE], 1);
    }
}

// Shells are a union-find forest in which every parent is lower than its child. So whatever the timing of
// threads, a shell's root ends as its lowest triangle.
PORTABLE uint32_t shell_root(uint32_t *parents, uint32_t triangle) {
    uint32_t parent = atomic_load_u32(&parents[triangle]);
    while (parent != triangle) {
        const uint32_t next = atomic_load_u32(&parents[parent]);
        atomic_min_u32(&parents[triangle], next);
        triangle = parent;
        parent = next;
    }
    return triangle;
}

PORTABLE void shells_unite(uint32_t *parents, uint32_t one, uint32_t other) {
    while (one != other) {
        const uint32_t a = shell_root(parents, one), b = shell_root(parents, other);
        one = min_u32(a, b);
        other = max_u32(a, b);
        if (one != other && atomic_replace_u32(&parents[other], other, one) == other) {
            return;
        }
    }
}

PORTABLE void topology_join(const Joining *args, uint32_t side) {
    if (side_start(args->welded, side) == side_end(args->welded, side)) {
        return;
    }
    const uint32_t edge = args->edges.at[side];
    atomic_add_u64(&args->uses.at[edge], 1ULL << 32 * side_descends(args, side));
    shells_unite(args->shells.at, side / 3, edge / 3);
}

PORTABLE void topology_judge_edges(const Joining *args, uint32_t side) {
    const uint32_t edge = args->edges.at[side];
    const uint32_t rising = (uint32_t)args->uses.at[edge], falling = (uint32_t)(args->uses.at[edge] >> 32);
    const uint32_t total = rising + falling;
    const bool miswound = max_u32(rising, falling) - min_u32(rising, falling) > 1;
    args->twins.at[side] = total == 2 ? 2 * (edge + args->last_sides.at[side] - side) + miswound : NO_TWIN;
    const bool flawed = side == edge && total > 0 && (total != 2 || miswound);
    args->flaws.at[side] = flawed;
    if (flawed && total != 2) {
        atomic_add_u32(&args->counts.at[total == 1 ? COUNT_BOUNDARY_EDGES : COUNT_NONMANIFOLD_EDGES], 1);
    }
    if (flawed && miswound) {
        atomic_add_u32(&args->counts.at[COUNT_MISWOUND_EDGES], 1);
    }
}

PORTABLE void moments_add(Moments *sum, DVec3 a, DVec3 b, DVec3 c) {
    const DVec3 normal = dvec3_cross(dvec3_sub(b, a), dvec3_sub(c, a)), all = dvec3_add(dvec3_add(a, b), c);
    const double volume = dvec3_dot(a, normal) / 6;
    sum->area += dvec3_length(normal) / 2;
    sum->volume += volume;
    for (int row = 0; row < 3; row++) {
        const DVec3 along = dvec3(dvec3_axis(a, row), dvec3_axis(b, row), dvec3_axis(c, row));
        sum->first[row] += volume / 4 * dvec3_axis(all, row);
        for (int column = 0; column < 3; column++) {
            const DVec3 across = dvec3(dvec3_axis(a, column), dvec3_axis(b, column), dvec3_axis(c, column));
            sum->second[row][column] +=
                volume / 20 * (dvec3_dot(along, across) + dvec3_axis(all, row) * dvec3_axis(all, column));
        }
    }
}

// For each run of triangles. It also gives each triangle its root.
PORTABLE void topology_integrate(const Joining *args, uint32_t run) {
    Moments sum = {0, 0, {0, 0, 0}, {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}};
    uint32_t shell = 0;
    uint64_t pending = 0; // of that shell's volume
    for (uint32_t triangle = run * MOMENTS_RUN;
         triangle < min_u32((run + 1) * MOMENTS_RUN, args->triangle_count); triangle++) {
        if (atomic_load_u32(&args->shells.at[triangle]) == NO_SHELL) {
            continue;
        }
        const uint32_t root = shell_root(args->shells.at, triangle);
        atomic_min_u32(&args->shells.at[triangle], root);
        if (root != shell) {
            atomic_add_u64(&args->volumes.at[shell], pending);
            shell = root;
            pending = 0;
        }
        const DVec3 apex = vec3_widen(args->positions.at[args->welded.at[root].corners[0]]);
        DVec3 at[3], arms[3];
        for (int corner = 0; corner < 3; corner++) {
            const DVec3 position = vec3_widen(args->positions.at[args->welded.at[triangle].corners[corner]]);
            at[corner] = dvec3_sub(position, args->centre);
            arms[corner] = dvec3_sub(position, apex);
        }
        moments_add(&sum, at[0], at[1], at[2]);
        pending += (uint64_t)(int64_t)(dvec3_dot(arms[0], dvec3_cross(arms[1], arms[2])) * args->per_volume);
    }
    atomic_add_u64(&args->volumes.at[shell], pending);
    args->moments.at[run] = sum;
}

PORTABLE void topology_count_shells(const Joining *args, uint32_t triangle) {
    if (args->shells.at[triangle] == triangle) {
        atomic_add_u32(&args->counts.at[COUNT_SHELLS], 1);
        atomic_add_u32(&args->counts.at[COUNT_INWARD_SHELLS], (uint32_t)(args->volumes.at[triangle] >> 63));
    }
}

PORTABLE void topology_key_sides(const Joining *args, uint32_t side) {
    args->keys.at[side] = 2 * args->edges.at[side] + side_descends(args, side);
    args->sides.at[side] = side;
}

// For each of the sorted sides. The nth that runs one way is paired with the nth that runs the other, so
// bodies that touch keep to themselves if they follow each other in the file.
PORTABLE void topology_pair_sides(const Joining *args, uint32_t index) {
    const uint32_t key = args->keys.at[index];
    const uint64_t uses = args->uses.at[key / 2];
    const uint32_t rising = (uint32_t)uses, falling = (uint32_t)(uses >> 32);
    if (rising + falling <= 2) {
        return;
    }
    const uint32_t rank = index - count_below_u32(args->keys.at, index, key);
    if (rank < min_u32(rising, falling)) {
        args->twins.at[args->sides.at[index]] = 2 * args->sides.at[key % 2 ? index - rising : index + rising];
    }
}

typedef struct FlawListing {
    DeviceTriangles welded;
    DeviceU32 offsets; // by side
    DeviceU32 ends;    // two vertices for each flawed edge
} FlawListing;

PORTABLE void topology_list_flaws(const FlawListing *args, uint32_t side) {
    const size_t at = args->offsets.at[side];
    if (args->offsets.at[side + 1] > at) {
        args->ends.at[2 * at] = side_start(args->welded, side);
        args->ends.at[2 * at + 1] = side_end(args->welded, side);
    }
}
