// The kernels that turn a mesh's faces into the first level. "Given" numbers are the mesh's own.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/tessellate/subdivision/level.h"

// Of the faces at a vertex and the corners of a face, since one thread walks round each.
enum { CAGE_MAX_VALENCE = 65535 };

// Each is the lowest at fault, or NO_FAULT.
#define NO_FAULT UINT32_MAX
typedef struct CageFaults {
    uint32_t crowded_vertex, stray_crease;
} CageFaults;

DEVICE_POINTER(DeviceCageFaults, CageFaults);

typedef struct Crease {
    uint32_t from, to; // given vertices
    float sharpness;
} Crease;

DEVICE_POINTER(DeviceCreases, Crease);

typedef struct Caging {
    Level given; // only its points, UVs and sizes of faces
    DeviceU32 corners;
    DeviceCreases creases;

    // By given vertex.
    DeviceU64 balances;
    DeviceVec3 seam_keys;
    DeviceU32 welded; // the given vertex that stands for it; NULL without welding
    DeviceU32 is_used, vertex_numbers;

    // By given face.
    DeviceU32 is_kept, kept_sides, face_numbers, first_sides;

    // The sides in the order of their edges, and then of their vertices.
    uint32_t vertex_bits;
    DeviceU32 side_numbers, sides_by_edge, sides_by_vertex;
    DeviceU64 edge_keys, sorted_edge_keys;
    DeviceU32 vertex_keys, sorted_vertex_keys;
    DeviceU32 opens_edge, edges_before;

    Level cage;
    DeviceCageFaults faults;
} Caging;

// ---- Welding. Only vertices on open edges are welded: a cage may touch itself and mean to come apart.

// Around a closed vertex each neighbour comes once before it and once after, so their hashes cancel.
PORTABLE void balance_corners(const Caging *args, uint32_t face) {
    const uint32_t start = face_start(&args->given, face), end = face_start(&args->given, face + 1);
    for (uint32_t at = start, from = args->corners.at[end - 1]; at < end; from = args->corners.at[at++]) {
        const uint32_t to = args->corners.at[at];
        atomic_add_u64(&args->balances.at[from], random_bits(0, to));
        atomic_add_u64(&args->balances.at[to], 0 - random_bits(0, from));
    }
}

// A closed vertex gets a place that no other has.
PORTABLE void choose_seam_keys(const Caging *args, uint32_t vertex) {
    const Vec3 apart = vec3(INFINITY, (float)(vertex >> 16), (float)(vertex & 0xFFFF));
    args->seam_keys.at[vertex] = args->balances.at[vertex] ? args->given.positions.at[vertex] : apart;
}

PORTABLE uint32_t welded_vertex(const Caging *args, uint32_t vertex) {
    return args->welded.at ? args->welded.at[vertex] : vertex;
}

// ---- Faces. A corner that repeats the one before it is left out, and so is a face with under three.

PORTABLE bool corner_is_kept(const Caging *args, uint32_t corner, uint32_t start, uint32_t end) {
    return welded_vertex(args, args->corners.at[corner]) !=
           welded_vertex(args, args->corners.at[(corner > start ? corner : end) - 1]);
}

PORTABLE void count_cage_sides(const Caging *args, uint32_t face) {
    const uint32_t start = face_start(&args->given, face), end = face_start(&args->given, face + 1);
    uint32_t count = 0;
    for (uint32_t corner = start; corner < end; corner++) {
        count += corner_is_kept(args, corner, start, end);
    }
    args->is_kept.at[face] = count >= 3;
    args->kept_sides.at[face] = count >= 3 ? count : 0;
    for (uint32_t corner = start; count >= 3 && corner < end; corner++) {
        atomic_max_u32(&args->is_used.at[welded_vertex(args, args->corners.at[corner])], 1);
    }
}

PORTABLE uint64_t edge_key(const Caging *args, uint32_t from, uint32_t to) {
    return (uint64_t)min_u32(from, to) << args->vertex_bits | max_u32(from, to);
}

PORTABLE uint32_t cage_vertex(const Caging *args, uint32_t given) {
    return args->vertex_numbers.at[welded_vertex(args, given)];
}

PORTABLE void write_cage_faces(const Caging *args, uint32_t given) {
    if (!args->is_kept.at[given]) {
        return;
    }
    const Level *cage = &args->cage;
    const uint32_t start = face_start(&args->given, given), end = face_start(&args->given, given + 1);
    const uint32_t face = args->face_numbers.at[given], first = args->first_sides.at[given];
    uint32_t side = first;
    for (uint32_t corner = start; corner < end; corner++) {
        if (corner_is_kept(args, corner, start, end)) {
            args->vertex_keys.at[side] = cage_vertex(args, args->corners.at[corner]);
            args->side_numbers.at[side] = side;
            cage->side_faces.at[side] = face;
            if (cage->uvs.at) {
                cage->uvs.at[side] = args->given.uvs.at[corner];
            }
            side++;
        }
    }
    cage->face_starts.at[face + 1] = side;
    for (uint32_t at = first; at < side; at++) {
        args->edge_keys.at[at] =
            edge_key(args, args->vertex_keys.at[at], args->vertex_keys.at[at + 1 < side ? at + 1 : first]);
    }
}

// ---- Rings, from the runs of equal keys.

PORTABLE void mark_cage_edges(const Caging *args, uint32_t place) {
    const uint64_t *keys = args->sorted_edge_keys.at;
    args->opens_edge.at[place] = place == 0 || keys[place] != keys[place - 1];
}

// The first place whose key is not less.
PORTABLE uint32_t find_edge_key(const Caging *args, uint64_t key) {
    uint32_t low = 0, high = args->cage.side_count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        const bool less = args->sorted_edge_keys.at[middle] < key;
        low = less ? middle + 1 : low;
        high = less ? high : middle;
    }
    return low;
}

// The first of a run goes on to the last, and each other one to the one before it. A run so long that its end
// is not looked for has a vertex that will be refused.
PORTABLE void link_cage_edges(const Caging *args, uint32_t place) {
    const Level *cage = &args->cage;
    const uint32_t side = args->sides_by_edge.at[place], edge = args->edges_before.at[place + 1] - 1;
    uint32_t along = place - 1;
    if (args->opens_edge.at[place]) {
        for (along = place; along + 1 < cage->side_count && !args->opens_edge.at[along + 1] &&
                            along - place < 2 * CAGE_MAX_VALENCE;) {
            along++;
        }
        const Edge whole = {side, along == place + 1 ? 0 : INFINITELY_SHARP};
        cage->edges.at[edge] = whole;
    }
    cage->sides.at[side].edge = edge;
    cage->sides.at[side].along = args->sides_by_edge.at[along];
}

PORTABLE void link_cage_vertices(const Caging *args, uint32_t place) {
    const Level *cage = &args->cage;
    const uint32_t *keys = args->sorted_vertex_keys.at;
    const uint32_t side = args->sides_by_vertex.at[place], vertex = keys[place];
    uint32_t around = place - 1;
    if (place == 0 || keys[place - 1] != vertex) {
        for (around = place; around + 1 < cage->side_count && keys[around + 1] == vertex &&
                             around - place < CAGE_MAX_VALENCE;) {
            around++;
        }
        cage->vertex_sides.at[vertex] = around - place < CAGE_MAX_VALENCE ? side : NO_SIDE;
    }
    cage->sides.at[side].vertex = vertex;
    cage->sides.at[side].around = args->sides_by_vertex.at[around];
}

// ---- Vertices.

// 1, 2, or 3 for any more.
PORTABLE uint32_t count_edge_sides(const Level *level, uint32_t side) {
    const uint32_t second = level->sides.at[side].along;
    return second == side ? 1 : level->sides.at[second].along == side ? 2 : 3;
}

// How many other corners are reached by going round the vertex of `corner`, across edges that have two sides.
typedef struct Fan {
    uint32_t others;
    bool closed;
} Fan;

PORTABLE Fan walk_fan(const Level *level, uint32_t corner, uint32_t exit) {
    const uint32_t vertex = level->sides.at[corner].vertex;
    Fan fan = {0, false};
    while (!fan.closed && count_edge_sides(level, exit) == 2) {
        const uint32_t entry = level->sides.at[exit].along;
        const bool leaves = level->sides.at[entry].vertex == vertex;
        const uint32_t reached = leaves ? entry : side_next(level, entry);
        exit = leaves ? side_previous(level, reached) : reached;
        fan.closed = reached == corner;
        fan.others += !fan.closed;
    }
    return fan;
}

// As in OpenSubdiv, a vertex whose faces are not one fan stays where it is, unless it lies within a line
// along which sheets meet. So does the tip of a face that doubles back on itself.
PORTABLE bool is_pinned(const Level *level, uint32_t first) {
    uint32_t corners = 0, open_edges = 0, crowded_edges = 0;
    for (uint32_t side = first; side != NO_SIDE; side = side_around(level, side, first), corners++) {
        for (uint32_t turn = 0; turn < 2; turn++) {
            const uint32_t spoke = turn ? side_previous(level, side) : side;
            if (level->edges.at[level->sides.at[spoke].edge].side == spoke) {
                open_edges += count_edge_sides(level, spoke) == 1;
                crowded_edges += count_edge_sides(level, spoke) == 3;
            }
        }
    }
    const Fan ahead = walk_fan(level, first, first);
    const uint32_t behind = ahead.closed ? 0 : walk_fan(level, first, side_previous(level, first)).others;
    const bool is_one_fan = 1 + ahead.others + behind == corners, is_spike = corners == 1 && ahead.closed;
    return is_spike || (!is_one_fan && !(crowded_edges == 2 && open_edges == 0));
}

PORTABLE void write_cage_vertices(const Caging *args, uint32_t given) {
    if (!args->is_used.at[given]) {
        return;
    }
    const Level *cage = &args->cage;
    const uint32_t vertex = args->vertex_numbers.at[given], first = cage->vertex_sides.at[vertex];
    cage->positions.at[vertex] = args->given.positions.at[given];
    if (cage->colors.at) {
        cage->colors.at[vertex] = args->given.colors.at[given];
    }
    if (first == NO_SIDE) {
        atomic_min_u32(&args->faults.at->crowded_vertex, given);
    } else {
        cage->pinned.at[vertex] = is_pinned(cage, first);
    }
}

// The sharpest row for an edge wins. Floats that are not negative are ordered as their bits are.
PORTABLE void apply_creases(const Caging *args, uint32_t row) {
    const Crease crease = args->creases.at[row];
    const uint64_t key = edge_key(args, cage_vertex(args, crease.from), cage_vertex(args, crease.to));
    const uint32_t place = find_edge_key(args, key);
    if (!args->is_used.at[welded_vertex(args, crease.from)] ||
        !args->is_used.at[welded_vertex(args, crease.to)] || place == args->cage.side_count ||
        args->sorted_edge_keys.at[place] != key) {
        atomic_min_u32(&args->faults.at->stray_crease, row);
        return;
    }
    Edge *edge = &args->cage.edges.at[args->edges_before.at[place]];
    atomic_max_u32((uint32_t *)&edge->sharpness, bits_of_f32(crease.sharpness));
}
