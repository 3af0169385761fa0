// The part of a mesh that is to be simplified, in host memory: welded by position, and without collapsed
// triangles, small shells or unused vertices.
#pragma once

#include "kernels/solids/topology.h"

#define PINNED UINT32_MAX

typedef struct Surface {
    Mesh mesh;         // its origin is left out
    uint32_t *sources; // by triangle: its number in the given mesh
    // Shells are numbered from 0. A vertex is PINNED if it lies on a flawed edge, or in several shells.
    uint32_t *triangle_shells, *vertex_shells;
    uint32_t shell_count, dropped_shells;
} Surface;

// Drops the shells that have less than `min_shell` of the area. `given` is in host memory.
bool surface_extract(Stream *stream, const Mesh *given, const Topology *topology, double min_shell,
                     Pool *pool, Surface *surface, Error *error);

static inline DVec3 surface_normal(const Vec3 *positions, Triangle triangle) {
    const DVec3 a = vec3_widen(positions[triangle.corners[0]]);
    return dvec3_cross(dvec3_sub(vec3_widen(positions[triangle.corners[1]]), a),
                       dvec3_sub(vec3_widen(positions[triangle.corners[2]]), a));
}

// Spelled out, because host code calls libm for each fma of dvec3_dot.
static inline double plain_dot(DVec3 a, DVec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

// For host loops over a whole mesh: false once the job is to stop.
static inline bool goes_on(uint32_t index, Error *error) {
    return index % (1 << 16) != 0 || stop_check(error);
}
