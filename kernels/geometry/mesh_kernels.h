// Kernels that measure a mesh on the device, place its vertices in the world, and number its triangles.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/device/memory.h"
#include "kernels/maths/maths.h"

// An item looks at every `stride`th corner, so that neighbouring items read neighbouring memory.
typedef struct MeshBounding {
    DeviceVec3 positions;
    DeviceTriangles triangles; // NULL for a point cloud, all of whose vertices count
    uint32_t count, stride;    // of triangles, or of points
    DeviceU32 keys;            // the greatest -x, -y, -z, x, y and z
} MeshBounding;

PORTABLE void bound_mesh(const MeshBounding *args, uint32_t index) {
    Box bounds = box_empty();
    for (size_t at = index; at < args->count; at += args->stride) {
        for (int corner = 0; corner < (args->triangles.at ? 3 : 1); corner++) {
            const Vec3 point =
                args->positions.at[args->triangles.at ? args->triangles.at[at].corners[corner] : at];
            bounds.min = vec3_min(bounds.min, point);
            bounds.max = vec3_max(bounds.max, point);
        }
    }
    const float sides[6] = {-bounds.min.x, -bounds.min.y, -bounds.min.z,
                            bounds.max.x,  bounds.max.y,  bounds.max.z};
    for (int side = 0; side < 6; side++) {
        atomic_max_u32(&args->keys.at[side], key_of_f32(sides[side]));
    }
}

typedef struct VertexPlacing {
    DVec3 origin;
    DeviceVec3 positions;
    DeviceDVec3 placed;
} VertexPlacing;

PORTABLE void add_mesh_origin(const VertexPlacing *args, uint32_t vertex) {
    args->placed.at[vertex] = dvec3_add(args->origin, vec3_widen(args->positions.at[vertex]));
}

// Triangles that follow each other both in a mesh that was cut down to some of its parts and in the whole
// mesh.
typedef struct KeptRun {
    uint32_t first;   // in the cut mesh
    uint32_t skipped; // how many triangles before it were left out
} KeptRun;

DEVICE_POINTER(DeviceKeptRuns, KeptRun);

typedef struct TriangleRenumbering {
    DeviceKeptRuns runs;
    uint32_t run_count;
    DeviceI32 numbers;
} TriangleRenumbering;

// A triangle's number in the whole mesh.
PORTABLE uint32_t kept_run_number(const KeptRun *runs, uint32_t run_count, uint32_t triangle) {
    uint32_t run = 0;
    for (uint32_t end = run_count; end - run > 1;) {
        const uint32_t middle = (run + end) / 2;
        const bool reached = runs[middle].first <= triangle;
        run = reached ? middle : run;
        end = reached ? end : middle;
    }
    return triangle + runs[run].skipped;
}

PORTABLE void renumber_triangles(const TriangleRenumbering *args, uint32_t index) {
    const int32_t number = args->numbers.at[index];
    args->numbers.at[index] =
        number < 0 ? number : (int32_t)kept_run_number(args->runs.at, args->run_count, (uint32_t)number);
}
