// A mesh as kernels take it. Its positions and triangles are on the device, or still in host memory, or in
// both places. Everything else about it, such as its counts, bounds and parts, is always in `host`.
#pragma once

#include "kernels/asset/asset.h"
#include "kernels/device/stream.h"

BEGIN_C

typedef struct DeviceMesh {
    // Its positions, triangles and polygon_vertices are NULL if they are only on the device.
    const Mesh *host;
    const Asset *asset; // that it is or was made from, which has its materials; or NULL
    // NULL until it is uploaded, so `(DeviceMesh){.host = mesh}` stands for any mesh in host memory. Someone
    // else owns the memory.
    DeviceVec3 positions;
    DeviceTriangles triangles;
    DeviceU32 polygon_vertices; // only of a mesh that was made on the device, and has polygons
    // Likewise only of a mesh that was made there. The host's are then NULL until it is downloaded.
    DeviceColors vertex_colors;
    DeviceVec2 uvs;
    // Only of a mesh that was posed on the device, and has them. They stand for the host's.
    DeviceVec3 normals;
    DeviceTangents tangents;
    // Of a point cloud: the radius of its spheres, or 0 for one that suits their spacing; and its colours, if
    // it was made on the device.
    float radius;
    DeviceColors point_colors;
} DeviceMesh;

// The mesh with its positions and triangles on the device, uploaded into `arena` if they have to be.
DeviceMesh device_mesh_upload(Stream *stream, Arena *arena, const DeviceMesh *mesh);

// A copy in `arena` of a mesh that is on the device.
DeviceMesh device_mesh_copy(Stream *stream, Arena *arena, const DeviceMesh *mesh);

// Gives `host`, which is the mesh's own, the arrays that are only on the device.
bool device_mesh_download(Stream *stream, const DeviceMesh *mesh, Pool *pool, Mesh *host, Error *error);

// Of a mesh that is on the device: the bounds that mesh_finish would find. It waits for the stream.
Box device_mesh_bounds(Stream *stream, const DeviceMesh *mesh);

// Some of its vertices with the origin added, in scratch memory.
DeviceDVec3 device_mesh_world_positions(Stream *stream, const DeviceMesh *mesh, uint32_t first,
                                        uint32_t count);

END_C
