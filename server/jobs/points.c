#include "server/jobs/points.h"

#include <inttypes.h>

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
