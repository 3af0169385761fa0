// One level of a subdivision surface: its points, and its faces as sides (half-edges).
//
// A face's sides are numbered together, and each stands also for the corner that it leaves. The sides of an
// edge, and those that leave a vertex, are linked in rings. So any number of faces may meet, however wound.
// The next level's numbers follow from these by arithmetic, as in Dupuy and Vanhoey, "A Halfedge Refinement
// Rule for Parallel Catmull-Clark Subdivision", 2021: only the cage is ever sorted.
#pragma once

#include "kernels/device/memory.h"

typedef enum Scheme { SCHEME_CATMULL_CLARK, SCHEME_LOOP, SCHEME_BILINEAR } Scheme;

// A sharpness of this or more never wears off.
#define INFINITELY_SHARP 10.0F

typedef struct Side {
    ALIGNED(16) uint32_t vertex; // which it leaves; never the one that it reaches
    uint32_t edge;
    uint32_t along;  // the next side of the same edge
    uint32_t around; // the next side that leaves the same vertex
} Side;

typedef struct Edge {
    ALIGNED(8) uint32_t side; // the one that speaks for it
    float sharpness;          // infinite unless it has two sides
} Edge;

DEVICE_POINTER(DeviceSides, Side);
DEVICE_POINTER(DeviceEdges, Edge);

typedef struct Level {
    uint32_t vertex_count, edge_count, face_count, side_count;
    DeviceVec3 positions;
    DeviceColors colors; // of vertices, if any
    DeviceVec2 uvs;      // of sides, if any

    DeviceSides sides;
    DeviceEdges edges;
    DeviceU32 vertex_sides; // one that leaves each vertex

    // 3 or 4 for every face; or 0, in a cage, for the arrays to say.
    uint32_t face_size;
    DeviceU32 face_starts, side_faces;

    // The cage's vertices keep their numbers at every level. Those that are pinned never move.
    uint32_t cage_vertex_count;
    DeviceU8 pinned;
} Level;

PORTABLE uint32_t face_start(const Level *level, uint32_t face) {
    return level->face_size ? level->face_size * face : level->face_starts.at[face];
}

PORTABLE uint32_t side_face(const Level *level, uint32_t side) {
    return level->face_size == 4 ? side / 4 : level->face_size == 3 ? side / 3 : level->side_faces.at[side];
}

PORTABLE uint32_t side_next(const Level *level, uint32_t side) {
    const uint32_t face = side_face(level, side);
    return side + 1 < face_start(level, face + 1) ? side + 1 : face_start(level, face);
}

PORTABLE uint32_t side_previous(const Level *level, uint32_t side) {
    const uint32_t face = side_face(level, side);
    return (side > face_start(level, face) ? side : face_start(level, face + 1)) - 1;
}

PORTABLE DVec3 vertex_position(const Level *level, uint32_t vertex) {
    return vec3_widen(level->positions.at[vertex]);
}

PORTABLE DVec3 corner_position(const Level *level, uint32_t side) {
    return vertex_position(level, level->sides.at[side].vertex);
}

// The side after this one among those that leave its vertex, or NO_SIDE once the ring is closed.
#define NO_SIDE UINT32_MAX
PORTABLE uint32_t side_around(const Level *level, uint32_t side, uint32_t first) {
    const uint32_t around = level->sides.at[side].around;
    return around == first ? NO_SIDE : around;
}
