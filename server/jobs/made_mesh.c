#include "server/jobs/made_mesh.h"

#include <inttypes.h>

bool made_mesh_check_size(const Job *job, uint64_t triangle_count, Error *error) {
    return triangle_count <= job->limits->max_triangles ||
           FAIL(error, ERROR_WORK_LIMIT,
                "the mesh would have %" PRIu64 " triangles; the limit is %" PRIu64 " (max-triangles)",
                triangle_count, job->limits->max_triangles);
}

bool made_mesh_take(Job *job, Stream *stream, DVec3 origin, DeviceVec3 positions, uint32_t vertex_count,
                    DeviceTriangles triangles, uint32_t triangle_count, Error *error) {
    Mesh *mesh = &job->made_mesh;
    *mesh =
        (Mesh){.origin = origin, .vertex_count = vertex_count, .triangle_count = triangle_count, .up = UP_Z};
    mesh->positions = pool_alloc(job->pool, vertex_count, sizeof(Vec3), error);
    mesh->triangles = mesh->positions ? pool_alloc(job->pool, triangle_count, sizeof(Triangle), error) : NULL;
    if (!mesh->triangles) {
        return false;
    }
    DOWNLOAD(stream, mesh->positions, positions, vertex_count);
    DOWNLOAD(stream, mesh->triangles, triangles, triangle_count);
    return stream_ok(stream, error);
}
