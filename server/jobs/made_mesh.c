#include "server/jobs/made_mesh.h"

#include <inttypes.h>

#include "server/jobs/columns.h"

enum { VERTICES_PER_SLICE_ITEM = 4 };

bool made_mesh_check_size(const Job *job, uint64_t triangle_count, Error *error) {
    return triangle_count <= job->limits->max_triangles ||
           FAIL(error, ERROR_WORK_LIMIT,
                "the mesh would have %" PRIu64 " triangles; the limit is %" PRIu64 " (max-triangles)",
                triangle_count, job->limits->max_triangles);
}

bool job_wants_mesh(const Job *job) {
    return job->mesh_use != MESH_AS_COLUMNS || result_wants(&job->result, "vertices") ||
           result_wants(&job->result, "faces");
}

static bool give_vertices(Job *job, Stream *stream, const DeviceMesh *mesh, Error *error) {
    const uint32_t total = mesh->host->vertex_count, most = stream_slice(stream) * VERTICES_PER_SLICE_ITEM;
    if (!result_wants(&job->result, "vertices") || job_has_declared(job, "vertices")) {
        return true;
    }
    if (!job_declare(job, "vertices", ARRAY_LAYOUT(DTYPE_FLOAT64, total, 3), error)) {
        return false;
    }
    for (uint32_t first = 0, count; first < total; first += count) {
        const ScratchMark mark = stream_mark(stream);
        count = min_u32(most, total - first);
        job_append(job, stream, "vertices", device_mesh_world_positions(stream, mesh, first, count).at,
                   3 * (size_t)count);
        stream_release(stream, mark);
    }
    return stream_ok(stream, error);
}

bool job_give_mesh(Job *job, Stream *stream, DeviceMesh mesh, Error *error) {
    job->made = asset_of_mesh(mesh.host, mesh.asset);
    Mesh *host = &job->made.mesh;
    mesh.host = host;
    mesh.asset = &job->made;
    if (job->mesh_use == MESH_AS_COLUMNS) {
        mesh = device_mesh_upload(stream, stream_scratch(stream), &mesh);
        return job_give(job, stream, "faces",
                        DEVICE_ARRAY(mesh.triangles.at, DTYPE_INT32, host->triangle_count, 3), error) &&
               give_vertices(job, stream, &mesh, error);
    }
    if (!job->feeds_job) {
        return device_mesh_download(stream, &mesh, job->pool, host, error);
    }
    job->made_on_device = mesh;
    if (mesh.positions.at) {
        job->made_on_device = device_mesh_copy(stream, &job->made_arena, &mesh);
        host->bounds = device_mesh_bounds(stream, &mesh);
    }
    return stream_ok(stream, error);
}
