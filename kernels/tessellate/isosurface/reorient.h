// A grid that is turned, sheared or mirrored is meshed along its own axes. These kernels then move the mesh
// into the world.
#pragma once

#include "kernels/device/memory.h"
#include "kernels/maths/transform.h"

typedef struct Reorienting {
    Transform transform;
    DeviceVec3 positions;
    DeviceTriangles triangles;
} Reorienting;

PORTABLE void reorient_vertices(const Reorienting *args, uint32_t vertex) {
    Vec3 *position = &args->positions.at[vertex];
    *position = dvec3_narrow(transform_point(&args->transform, vec3_widen(*position)));
}

// After a mirroring, so that the faces still look outwards.
PORTABLE void reverse_triangles(const Reorienting *args, uint32_t triangle) {
    uint32_t *corners = args->triangles.at[triangle].corners;
    const uint32_t second = corners[1];
    corners[1] = corners[2];
    corners[2] = second;
}
