// Hashes that know a vertex by its position, so that sums of them tell whether a mesh is closed, welded or
// not.
#pragma once

#include "kernels/maths/vector.h"

PORTABLE uint64_t position_hash(Vec3 position) {
    const Vec3 point = vec3_add(position, vec3(0, 0, 0)); // -0 + 0 is 0
    return random_bits(bits_of_f32(point.z), (uint64_t)bits_of_f32(point.x) << 32 | bits_of_f32(point.y));
}

// Of its ends' hashes, in either order. It is 0 for an edge of no length.
PORTABLE uint64_t edge_hash(uint64_t from, uint64_t to) {
    return from == to ? 0 : random_bits(0, from + to);
}
