#include "kernels/geometry/device_mesh.h"

#include "kernels/geometry/list.h"

enum { BOUNDED_BY_AN_ITEM = 32, BOX_SIDES = 6 };

// A polygon of n corners has n - 2 triangles.
static size_t polygon_corner_count(const Mesh *mesh) {
    return mesh->triangle_count + 2 * (size_t)mesh->polygon_count;
}

DeviceMesh device_mesh_upload(Stream *stream, Arena *arena, const DeviceMesh *mesh) {
    DeviceMesh uploaded = *mesh;
    if (!mesh->positions.at) {
        UPLOAD_NEW(stream, arena, uploaded.positions, mesh->host->positions, mesh->host->vertex_count);
        UPLOAD_NEW(stream, arena, uploaded.triangles, mesh->host->triangles, mesh->host->triangle_count);
    }
    return uploaded;
}

DeviceMesh device_mesh_copy(Stream *stream, Arena *arena, const DeviceMesh *mesh) {
    const Mesh *host = mesh->host;
    DeviceMesh copy = {.host = host, .asset = mesh->asset};
    ARENA_NEW(stream, arena, copy.positions, host->vertex_count);
    ARENA_NEW(stream, arena, copy.triangles, host->triangle_count);
    DEVICE_COPY(stream, copy.positions, mesh->positions, host->vertex_count);
    DEVICE_COPY(stream, copy.triangles, mesh->triangles, host->triangle_count);
    if (mesh->polygon_vertices.at) {
        ARENA_NEW(stream, arena, copy.polygon_vertices, polygon_corner_count(host));
        DEVICE_COPY(stream, copy.polygon_vertices, mesh->polygon_vertices, polygon_corner_count(host));
    }
    if (mesh->vertex_colors.at) {
        ARENA_NEW(stream, arena, copy.vertex_colors, host->vertex_count);
        DEVICE_COPY(stream, copy.vertex_colors, mesh->vertex_colors, host->vertex_count);
    }
    if (mesh->uvs.at) {
        ARENA_NEW(stream, arena, copy.uvs, 3 * (size_t)host->triangle_count);
        DEVICE_COPY(stream, copy.uvs, mesh->uvs, 3 * (size_t)host->triangle_count);
    }
    return copy;
}

static void *download(Stream *stream, const void *source, size_t count, size_t size, Pool *pool,
                      Error *error) {
    void *copy = pool_alloc(pool, count, size, error);
    if (copy) {
        stream_download(stream, copy, source, count * size);
    }
    return copy;
}

bool device_mesh_download(Stream *stream, const DeviceMesh *mesh, Pool *pool, Mesh *host, Error *error) {
    if (host->positions) {
        return true;
    }
    host->positions = download(stream, mesh->positions.at, host->vertex_count, sizeof(Vec3), pool, error);
    if (!host->triangles) {
        host->triangles =
            download(stream, mesh->triangles.at, host->triangle_count, sizeof(Triangle), pool, error);
    }
    if (mesh->polygon_vertices.at) {
        host->polygon_vertices = download(stream, mesh->polygon_vertices.at, polygon_corner_count(host),
                                          sizeof(uint32_t), pool, error);
    }
    if (mesh->vertex_colors.at) {
        host->vertex_colors =
            download(stream, mesh->vertex_colors.at, host->vertex_count, sizeof(Color), pool, error);
    }
    if (mesh->uvs.at) {
        host->uvs = download(stream, mesh->uvs.at, host->triangle_count, 3 * sizeof(Vec2), pool, error);
    }
    return host->positions && host->triangles && (host->vertex_colors || !mesh->vertex_colors.at) &&
           (host->uvs || !mesh->uvs.at) && (host->polygon_vertices || !mesh->polygon_vertices.at) &&
           stream_ok(stream, error);
}

Box device_mesh_bounds(Stream *stream, const DeviceMesh *mesh) {
    const uint32_t triangles = mesh->host->triangle_count;
    MeshBounding bounding = {.positions = mesh->positions,
                             .triangles = {triangles ? mesh->triangles.at : NULL},
                             .count = triangles ? triangles : mesh->host->vertex_count};
    if (bounding.count == 0) {
        return box_empty();
    }
    bounding.stride = (uint32_t)divide_up(bounding.count, BOUNDED_BY_AN_ITEM);
    SCRATCH_NEW(stream, bounding.keys, BOX_SIDES);
    DEVICE_FILL(stream, bounding.keys, 0, BOX_SIDES);
    launch_bound_mesh(stream, bounding.stride, &bounding);
    uint32_t keys[BOX_SIDES];
    DOWNLOAD(stream, keys, bounding.keys, BOX_SIDES);
    return (Box){{-f32_of_key(keys[0]), -f32_of_key(keys[1]), -f32_of_key(keys[2])},
                 {f32_of_key(keys[3]), f32_of_key(keys[4]), f32_of_key(keys[5])}};
}

DeviceDVec3 device_mesh_world_positions(Stream *stream, const DeviceMesh *mesh, uint32_t first,
                                        uint32_t count) {
    VertexPlacing placing = {.origin = mesh->host->origin,
                             .positions = DEVICE_OFFSET(mesh->positions, first)};
    SCRATCH_NEW(stream, placing.placed, count);
    launch_add_mesh_origin(stream, count, &placing);
    return placing.placed;
}
