// A Delaunay triangulation of some of a grid's samples. It covers the whole grid, holes too.
//
// Edge 4 f + k runs from corner k of face f to the next corner. Which number a face has is left to atomics,
// so nothing is ever decided by it: the faces are sorted before they become a mesh.
#pragma once

#include "kernels/tessellate/heightfield/grid.h"

#define NO_EDGE UINT32_MAX

enum { MAX_FACES = (1 << 30) - 1 };

typedef struct Face {
    // The sample that this face wants as a vertex, or 0 for none. From the top: its grade, random bits, and
    // its packed point. Of two bids in conflict the larger wins.
    ALIGNED(32) uint64_t bid;
    uint32_t corners[3]; // packed points, anticlockwise
    uint32_t twins[3];   // the same edges in the neighbours; NO_EDGE on the grid's border
} Face;

DEVICE_POINTER(DeviceFaces, Face);

// A grade is an error's exponent and the first bits of its fraction. Errors of one grade are taken in random
// order, since in their exact order a smooth slope of errors would let only its summit win each round.
enum { GRADE_SHIFT = 52 - 3 };

PORTABLE uint64_t lowest_bid_for(double error) {
    return bits_of_f64(error) >> GRADE_SHIFT << GRADE_SHIFT;
}

PORTABLE uint64_t make_bid(double error, uint32_t point) {
    const uint64_t lot = random_bits(0, point) >> (64 - GRADE_SHIFT + 32) | 1;
    return lowest_bid_for(error) | lot << 32 | point;
}

PORTABLE uint32_t next_edge(uint32_t edge) {
    return edge % 4 == 2 ? edge - 2 : edge + 1;
}

PORTABLE uint32_t edge_start(DeviceFaces faces, uint32_t edge) {
    return faces.at[edge / 4].corners[edge % 4];
}

PORTABLE uint32_t edge_end(DeviceFaces faces, uint32_t edge) {
    return edge_start(faces, next_edge(edge));
}

PORTABLE uint32_t edge_twin(DeviceFaces faces, uint32_t edge) {
    return faces.at[edge / 4].twins[edge % 4];
}

typedef struct Corners {
    GridPoint a, b, c;
} Corners;

PORTABLE Corners unpack_corners(const Grid *grid, uint32_t a, uint32_t b, uint32_t c) {
    const Corners corners = {grid_unpack(grid, a), grid_unpack(grid, b), grid_unpack(grid, c)};
    return corners;
}

PORTABLE Corners face_corners(const Grid *grid, const Face *face) {
    return unpack_corners(grid, face->corners[0], face->corners[1], face->corners[2]);
}

// Whether the face is part of the mesh rather than of a hole. It has a meaning once no sample is required.
PORTABLE bool face_is_kept(const Grid *grid, const Face *face) {
    if (!grid->has_holes) {
        return true;
    }
    const Corners at = face_corners(grid, face);
    return grid_cell_is_whole(grid, (at.a.x + at.b.x + at.c.x) / 3, (at.a.y + at.b.y + at.c.y) / 3);
}
