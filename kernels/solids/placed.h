// The triangles of all a geometry's instances, numbered in one run, for kernels that visit every one and so
// need no tree.
#pragma once

#include "kernels/device/memory.h"
#include "kernels/maths/transform.h"
#include "kernels/solids/search.h"

// An instance.
typedef struct Body {
    Transform to_world; // from the space of the positions
    DeviceVec3 positions;
    DeviceTriangles triangles;
    DeviceU32 twins; // of the mesh's Topology, if the job needs them
    uint32_t first_triangle, triangle_count;
    bool reversed; // in the world, its faces are wound clockwise
} Body;
DEVICE_POINTER(DeviceBodies, Body);

typedef struct Bodies {
    uint32_t count, triangle_count;
    DeviceBodies bodies;
    DeviceU32 starts; // by body: its first number in the run
} Bodies;

typedef struct PlacedTriangle {
    const Body *body;
    uint32_t instance, triangle; // the second is its number in its mesh
    DVec3 corners[3];            // without the transform's offset
} PlacedTriangle;

PORTABLE PlacedTriangle placed_triangle(const Bodies *bodies, uint32_t number) {
    PlacedTriangle placed;
    placed.instance = run_holding(bodies->starts.at, bodies->count, number);
    const Body *body = placed.body = &bodies->bodies.at[placed.instance];
    placed.triangle = body->first_triangle + number - bodies->starts.at[placed.instance];
    for (int corner = 0; corner < 3; corner++) {
        const Vec3 position = body->positions.at[body->triangles.at[placed.triangle].corners[corner]];
        placed.corners[corner] = transform_direction(&body->to_world, vec3_widen(position));
    }
    return placed;
}
