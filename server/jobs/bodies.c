#include "server/jobs/bodies.h"

#include <inttypes.h>

#include "kernels/bvh/top_level.h"

static bool build_topology(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *topology,
                           Error *error) {
    return topology_build(stream, arena, pool, mesh, topology, error);
}

const Topology *job_topology(Job *job, Stream *stream, uint32_t mesh, Error *error) {
    static const Derivation TOPOLOGY = {.size = sizeof(Topology), .build = build_topology};
    return job_derive(job, stream, &TOPOLOGY, mesh, error);
}

static Part part_of(const Geometry *geometry, const Instance *instance) {
    const Mesh *mesh = geometry->meshes[instance->mesh];
    return geometry->by_parts ? mesh->parts[instance->part] : (Part){.triangle_count = mesh->triangle_count};
}

bool job_count_triangles(const Job *job, uint64_t *count, Error *error) {
    const Geometry *geometry = &job->geometry;
    *count = 0;
    for (uint32_t index = 0; index < geometry->instance_count; index++) {
        const Instance *instance = &geometry->instances[index];
        const Mesh *mesh = geometry->meshes[instance->mesh];
        *count += part_of(geometry, instance).triangle_count;
        const DBox box =
            mesh->triangle_count ? transform_box(&instance->transform, mesh_world_bounds(mesh)) : (DBox){0};
        if (!(dvec3_largest(box.min) <= FARTHEST_POINT && dvec3_largest(box.max) <= FARTHEST_POINT)) {
            return FAIL(error, ERROR_INVALID, "once transformed, instance %u must lie within %g of zero",
                        index, FARTHEST_POINT);
        }
    }
    const uint64_t limit = min_u64(job->limits->max_triangles, INT32_MAX);
    return *count <= limit ||
           FAIL(error, ERROR_WORK_LIMIT,
                "the instances have %" PRIu64 " triangles in all; the limit is %" PRIu64 " (max-triangles)",
                *count, limit);
}

// The body of a mesh that is not placed yet.
static bool describe_mesh(Job *job, Stream *stream, uint32_t index, bool as_solid, Body *body, Error *error) {
    const DeviceMesh *mesh = job_mesh(job, stream, index, error);
    const Topology *topology = mesh && as_solid ? job_topology(job, stream, index, error) : NULL;
    if (!mesh || (as_solid && !topology)) {
        return false;
    }
    *body = (Body){.positions = mesh->positions, .triangles = mesh->triangles};
    if (topology) {
        body->triangles = topology->welded;
        body->twins = topology->twins;
        body->reversed = topology_is_inside_out(topology);
    }
    return true;
}

bool job_bodies(Job *job, Stream *stream, bool as_solids, Bodies *bodies, Error *error) {
    const Geometry *geometry = &job->geometry;
    *bodies = (Bodies){.count = geometry->instance_count};
    Body *meshes = pool_alloc(job->pool, geometry->mesh_count, sizeof *meshes, error);
    Body *placed = meshes ? pool_alloc(job->pool, bodies->count, sizeof *placed, error) : NULL;
    uint32_t *starts = placed ? pool_alloc(job->pool, bodies->count, sizeof *starts, error) : NULL;
    if (!starts) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        if (!describe_mesh(job, stream, mesh, as_solids, &meshes[mesh], error)) {
            return false;
        }
    }
    for (uint32_t index = 0; index < bodies->count; index++) {
        const Instance *instance = &geometry->instances[index];
        const Part part = part_of(geometry, instance);
        Body *body = &placed[index];
        *body = meshes[instance->mesh];
        body->to_world = instance->transform;
        body->to_world.offset =
            transform_point(&instance->transform, geometry->meshes[instance->mesh]->origin);
        body->first_triangle = part.first_triangle;
        body->triangle_count = part.triangle_count;
        body->reversed ^= transform_determinant(&instance->transform) < 0;
        starts[index] = bodies->triangle_count;
        bodies->triangle_count += part.triangle_count;
    }
    UPLOAD_NEW(stream, &job->arena, bodies->bodies, placed, bodies->count);
    UPLOAD_NEW(stream, &job->arena, bodies->starts, starts, bodies->count);
    pool_free(job->pool, starts);
    pool_free(job->pool, placed);
    pool_free(job->pool, meshes);
    return stream_ok(stream, error);
}
