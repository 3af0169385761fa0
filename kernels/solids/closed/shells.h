// The closed shells of a mesh, as a mark for each triangle. A shell here is a surface in which every side is
// paired with one other, so bodies that only touch are shells of their own.
#pragma once

#include "kernels/geometry/device_mesh.h"

// A mark is its shell's key above two flags. Keys order the shells from the smallest to the largest, with
// cavities after all the rest, and end in the number of the shell's first triangle.
enum {
    MARK_MISWOUND = 1, // the triangle is wound against most of its shell
    MARK_INWARD = 2,   // most of the shell faces inwards
    MARK_FLAG_BITS = 2,
    KEY_TRIANGLE_BITS = 30,
};

#define MARK_OPEN UINT64_MAX

typedef struct ClosedShells {
    DeviceU64 marks; // NULL if no shell is closed
    uint32_t triangle_count;
} ClosedShells;

PORTABLE uint32_t shell_key_triangle(uint64_t key) {
    return (uint32_t)key & ((1U << KEY_TRIANGLE_BITS) - 1);
}

BEGIN_C

// With `by_parts`, a shell ends where its part does. What lasts goes in `arena`, and `pool` is for passing
// host memory.
bool closed_shells_build(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, bool by_parts,
                         ClosedShells *shells, Error *error);

// About the most device memory that building them takes, besides the marks.
size_t closed_shells_estimate(const Mesh *mesh);

END_C
