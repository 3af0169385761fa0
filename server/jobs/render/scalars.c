#include "server/jobs/render/scalars.h"

#include "kernels/render/scalars/list.h"
#include "server/jobs/resident.h"
#include "server/jobs/variants.h"

enum { VALUES_PER_INDEX = 64 };

typedef enum Fit { FIT_NONE, FIT_POINTS, FIT_VERTICES, FIT_TRIANGLES } Fit;

static Fit fit_of(const Job *job, uint32_t mesh, size_t count) {
    const Mesh *own = job->geometry.meshes[mesh];
    if (count == own->vertex_count) {
        return mesh_is_point_cloud(own) ? FIT_POINTS : FIT_VERTICES;
    }
    return count > 0 && count == job_file_triangle_count(job, mesh) ? FIT_TRIANGLES : FIT_NONE;
}

static bool refuse_count(const Job *job, size_t count, Error *error) {
    const Geometry *geometry = &job->geometry;
    const Mesh *last = geometry->meshes[geometry->mesh_count - 1];
    const char *others = geometry->mesh_count > 1 ? ", or to fit another of the meshes so" : "";
    return mesh_is_point_cloud(last)
               ? FAIL(error, ERROR_INVALID,
                      "scalars has %zu values; it needs one for each of the %u points%s", count,
                      last->vertex_count, others)
               : FAIL(error, ERROR_INVALID,
                      "scalars has %zu values; it needs one for each of the %u vertices or of the %u "
                      "triangles%s",
                      count, last->vertex_count, job_file_triangle_count(job, geometry->mesh_count - 1),
                      others);
}

bool scalars_plan(Job *job, const RenderParams *params, Error *error) {
    if (params->range[0] == params->range[1]) {
        return FAIL(error, ERROR_INVALID, "range must have two different numbers, not %.15g twice",
                    params->range[0]);
    }
    if (!params->scalars.given) {
        return true;
    }
    const size_t count = params->scalars.shape[0];
    if (job->geometry.mesh_count == 0) {
        return count == 0 || FAIL(error, ERROR_INVALID,
                                  "scalars has %zu values, but there is no mesh and no point to colour%s",
                                  count, params->volume.given ? "; a volume is coloured by transfer" : "");
    }
    job->device_estimate += count * sizeof(float);
    bool fits = false;
    for (uint32_t mesh = 0; mesh < job->geometry.mesh_count; mesh++) {
        const Fit fit = fit_of(job, mesh, count);
        fits |= fit != FIT_NONE;
        if (fit == FIT_VERTICES) {
            job->device_estimate +=
                count * sizeof(Vec3) + job->geometry.meshes[mesh]->triangle_count * sizeof(Triangle);
        }
    }
    return fits || refuse_count(job, count, error);
}

static DeviceF32 scale(Job *job, Stream *stream, const RenderParams *params) {
    const DeviceArray *values = &params->scalars;
    const bool wide = values->dtype == DTYPE_FLOAT64;
    uint32_t count = (uint32_t)values->shape[0];
    Scaling scaling = {.narrow = {wide ? NULL : values->values},
                       .wide = {wide ? values->values : NULL},
                       .count = count,
                       .stride = (uint32_t)divide_up(count, VALUES_PER_INDEX),
                       .low = params->range[0],
                       .high = params->range[1]};
    if (isnan(scaling.low)) {
        SCRATCH_NEW(stream, scaling.keys, 2);
        DEVICE_FILL(stream, scaling.keys, 0, 2);
        launch_find_scalar_range(stream, scaling.stride, &scaling);
    }
    if (job->kept_run_count > 0 && fit_of(job, 0, count) == FIT_TRIANGLES) {
        scaling.run_count = job->kept_run_count;
        UPLOAD_NEW(stream, stream_scratch(stream), scaling.runs, job->kept_runs, job->kept_run_count);
        count = job->geometry.meshes[0]->triangle_count;
    }
    ARENA_NEW(stream, &job->pose_arena, scaling.shares, count);
    launch_scale_scalars(stream, count, &scaling);
    return scaling.shares;
}

bool job_scalars(Job *job, Stream *stream, const RenderParams *params, Look *each, Looks *looks,
                 Error *error) {
    Scalars scalars = {.shares = scale(job, stream, params)};
    Color colors[COLORMAP_SIZE + 1];
    colormap_fill(params->colormap, colors);
    ARENA_NEW(stream, &job->pose_arena, scalars.colormap, COUNT_OF(colors));
    UPLOAD(stream, scalars.colormap, colors, COUNT_OF(colors));
    looks->traits |= TRAIT_SCALARS;
    for (uint32_t mesh = 0; mesh < job->geometry.mesh_count; mesh++) {
        const Fit fit = fit_of(job, mesh, params->scalars.shape[0]);
        if (fit != FIT_NONE) {
            each[mesh].scalars = scalars;
        }
        if (fit == FIT_VERTICES) {
            const DeviceMesh *uploaded = job_mesh(job, stream, mesh, error);
            if (!uploaded) {
                return false;
            }
            each[mesh].scalars.triangles = uploaded->triangles;
        }
    }
    return stream_ok(stream, error);
}
