// This kernel finds meshes whose faces are wound so that their winding numbers say nothing of their inside.
// It adds up hashes of the triangles' sides, which are known by their ends' positions.
#pragma once

#include "kernels/geometry/edge_hash.h"
#include "kernels/winding/clusters.h"

enum { ORIENTATION_RUN = 128 };

typedef struct OrientationSums {
    uint64_t unmatched;  // 0 if each edge has an even number of sides
    uint64_t unbalanced; // 0 if as many run along it one way as the other
    double volume, bulk; // six times the signed volume, and the sum of its terms' sizes
} OrientationSums;
DEVICE_POINTER(DeviceOrientationSums, OrientationSums);

typedef struct OrientationSumming {
    DeviceCorners triangles;
    uint32_t triangle_count;
    DeviceOrientationSums sums; // by run
} OrientationSumming;

PORTABLE void sum_orientations(const OrientationSumming *args, uint32_t run) {
    OrientationSums sums = {0, 0, 0, 0};
    const uint32_t first = run * ORIENTATION_RUN;
    for (uint32_t at = first; at < min_u32(first + ORIENTATION_RUN, args->triangle_count); at++) {
        const Corners corners = args->triangles.at[at];
        const uint64_t ends[3] = {position_hash(corners.a), position_hash(corners.b),
                                  position_hash(corners.c)};
        for (int side = 0; side < 3; side++) {
            const uint64_t from = ends[side], to = ends[(side + 1) % 3], hash = edge_hash(from, to);
            sums.unmatched ^= hash;
            sums.unbalanced += from < to ? hash : 0 - hash;
        }
        const double volume =
            dvec3_dot(vec3_widen(corners.a), dvec3_cross(vec3_widen(corners.b), vec3_widen(corners.c)));
        sums.volume += volume;
        sums.bulk += fabs(volume);
    }
    args->sums.at[run] = sums;
}
