// The largest distance between an original mesh and a changed one, measured both ways, a slice at a time.
#pragma once

#include "kernels/bvh/top_level.h"

typedef struct MeasuredMesh {
    DeviceMesh mesh;
    TopLevel top_level;
} MeasuredMesh;

typedef struct Deviation {
    MeasuredMesh original, changed; // neither is empty or has unused vertices
    double area, tolerance;         // the first is the original's, and the second may be infinite

    uint32_t pass, items_done;
    bool done;
    double distance;
    DeviceU64 worst;
    DeviceU32 nearest; // by vertex of the original: a triangle of the changed mesh
    DeviceU32 marks;   // by vertex of the original: 1 if the tolerance is passed near it
} Deviation;

// The mesh's origin is ignored. Both it and `arena` must outlast the result.
bool measured_mesh_build(Stream *stream, Arena *arena, Pool *pool, const Mesh *mesh, MeasuredMesh *measured,
                         Error *error);

// `most_work` is what a slice may spend beyond the usual.
bool deviation_advance(Deviation *deviation, Stream *stream, Arena *arena, uint64_t most_work, Error *error);
