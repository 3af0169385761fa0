#include "server/jobs/points.h"

#include <inttypes.h>

#include "kernels/geometry/cloud.h"
#include "server/jobs/variants.h"

bool job_has_points(const Job *job) {
    for (uint32_t mesh = 0; mesh < job->geometry.mesh_count; mesh++) {
        if (mesh_is_point_cloud(job->geometry.meshes[mesh])) {
            return true;
        }
    }
    return false;
}

// A cloud's tree is made for one radius, so the device keeps one for each.
bool job_set_radius(Job *job, double radius, Error *error) {
    for (uint32_t mesh = 0; !isnan(radius) && mesh < job->geometry.mesh_count; mesh++) {
        JobMesh *own = &job->meshes[mesh];
        if (!mesh_is_point_cloud(own->device.host)) {
            continue;
        }
        own->device.radius = (float)radius;
        if (own->cache_key) {
            own->cache_key =
                pool_format(job->pool, error, "%sradius %a ", own->cache_key, own->device.radius);
            if (!own->cache_key) {
                return false;
            }
        }
    }
    return true;
}

static bool check_points(const Job *job, const DeviceArray *points, const DeviceArray *colors, Error *error) {
    const size_t count = points->shape[0];
    if (colors->given && !points->given) {
        return FAIL(error, ERROR_INVALID, "colors needs points. One colour for a mesh is `color`");
    }
    if (colors->given && colors->shape[0] != count) {
        return FAIL(error, ERROR_INVALID, "colors has %zu rows; it needs one for each of the %zu points",
                    colors->shape[0], count);
    }
    return !points->given || count <= job->limits->max_triangles ||
           FAIL(error, ERROR_TOO_LARGE, "points has %zu rows; the limit is %" PRIu64 " (max-triangles)",
                count, job->limits->max_triangles);
}

bool job_add_points(Job *job, const DeviceArray *points, const DeviceArray *colors, Error *error) {
    Geometry *geometry = &job->geometry;
    if (!check_points(job, points, colors, error)) {
        return false;
    }
    if (!points->given || points->shape[0] == 0) {
        return true;
    }
    if (geometry->by_parts || job->kept_run_count > 0) {
        return FAIL(
            error, ERROR_INVALID,
            "points cannot be drawn beside a mesh that is split, or cut down to some parts or one plate");
    }
    const uint32_t count = geometry->instance_count;
    Asset *cloud = pool_zeroed(job->pool, 1, sizeof *cloud, error);
    Instance *instances = pool_alloc(job->pool, (size_t)count + 1, sizeof *instances, error);
    if (!cloud || !instances || !job_reserve_meshes(job, 1, error)) {
        return false;
    }
    for (uint32_t index = 0; index < count; index++) {
        instances[index] = geometry->instances[index];
    }
    instances[count] = job->own_instance;
    instances[count].mesh = geometry->mesh_count;
    geometry->instances = instances;
    geometry->instance_count++;
    cloud->mesh.vertex_count = (uint32_t)points->shape[0];
    job_set_mesh(job, geometry->mesh_count, (JobMesh){.device = {.host = &cloud->mesh, .asset = cloud}});
    job->device_estimate += points->shape[0] * (sizeof(Vec3) + sizeof(Color) + POINT_TREE_BYTES);
    return true;
}

bool job_take_points(Job *job, Stream *stream, const DeviceArray *points, const DeviceArray *colors,
                     Error *error) {
    if (!points->given || points->shape[0] == 0) {
        return true;
    }
    DeviceMesh *cloud = &job->meshes[job->geometry.mesh_count - 1].device;
    // job_add_points made the host's mesh, so it may be written.
    cloud_read_arrays(stream, &job->arena, points, colors, (Mesh *)cloud->host, cloud);
    return stream_ok(stream, error);
}
