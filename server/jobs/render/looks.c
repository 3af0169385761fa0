#include "server/jobs/render/looks.h"

#include "server/jobs/resident.h"

static bool build_corners(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *corners,
                          Error *error) {
    (void)pool;
    return corners_build(stream, arena, mesh, corners, error);
}

static bool build_paint(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *paint,
                        Error *error) {
    const Asset asset = asset_of_mesh(mesh->host, mesh->asset);
    return paint_build(stream, arena, pool, &asset, paint, error);
}

// Copies what is derived into `target`.
static bool derive(Job *job, Stream *stream, const Derivation *derivation, uint32_t mesh, void *target,
                   Error *error) {
    const void *derived = job_derive(job, stream, derivation, mesh, error);
    return derived && memcpy(target, derived, derivation->size);
}

bool job_looks(Job *job, Stream *stream, const RenderSpec *spec, Looks *looks, Error *error) {
    static const Derivation CORNERS = {sizeof(DeviceU32), build_corners},
                            PAINT = {sizeof(Paint), build_paint};
    const Geometry *geometry = &job->geometry;
    *looks = (Looks){0};
    if (!(spec->passes & PASS_BIT(PASS_COLOR))) {
        return true;
    }
    Look *each = pool_zeroed(job->pool, geometry->mesh_count, sizeof *each, error);
    if (!each) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        if ((style_needs_corners(&spec->style) &&
             !derive(job, stream, &CORNERS, mesh, &each[mesh].corners, error)) ||
            (mesh_has_paint(geometry->meshes[mesh]) &&
             !derive(job, stream, &PAINT, mesh, &each[mesh].paint, error))) {
            return false;
        }
    }
    if (geometry->mesh_count == 1) {
        looks->lone = each[0];
    } else {
        UPLOAD_NEW(stream, &job->arena, looks->by_mesh, each, geometry->mesh_count);
    }
    return true;
}
