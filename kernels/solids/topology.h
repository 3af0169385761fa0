// How a mesh's triangles join once its vertices are welded by position: its edges, its shells, and what they
// enclose. topology_kernels.h describes the arrays.
#pragma once

#include "kernels/geometry/device_mesh.h"
#include "kernels/solids/topology_kernels.h"

typedef struct Topology {
    uint32_t triangle_count;
    DeviceTriangles welded;
    DeviceU8 degenerate;
    DeviceU32 shells, edges, flaws, twins;

    uint32_t counts[TOPOLOGY_COUNTS];
    DVec3 centre; // of the moments, in the space of the mesh's positions
    Moments moments;
} Topology;

// What lasts goes in `arena`. `pool` is for passing host memory.
bool topology_build(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, Topology *topology,
                    Error *error);

// About the most device memory that topology_build takes.
size_t topology_estimate(const Mesh *mesh);

// The two vertices of each flawed edge, in scratch memory.
DeviceU32 topology_flawed_edges(Stream *stream, const Topology *topology, uint32_t *count);

// Closed, wound alike, and of negative volume.
bool topology_is_inside_out(const Topology *topology);

// Why areas and volumes that trust the winding of the faces may be wrong, or NULL. An open boundary, and a
// mesh that is inside out as a whole, are left to the caller.
const char *topology_doubt(const Topology *topology);
