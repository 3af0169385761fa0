// POST /v1/nearest: the closest point of the geometry, and the distance to it.
#include "kernels/rays/nearest.h"

#include "kernels/rays/rows.h"
#include "server/jobs/columns.h"
#include "server/jobs/points.h"
#include "server/jobs/top_level.h"
#include "server/jobs/variants.h"

// About how many rays a point costs.
enum { RAYS_PER_POINT = 8 };

typedef struct NearestJob {
    DeviceArray points;
    bool is_signed;
    TopLevel top_level;
    uint32_t points_done;
} NearestJob;

static const Param PARAMS[] = {
    {PARAM(NearestJob, points, DEVICE_ARRAY), .shape = "N,3", .streamed = true, .required = true,
     .range = {-FARTHEST_POINT, FARTHEST_POINT}, .help = "Where to measure from."},
    {.name = "signed",
     .type = PARAM_BOOL,
     .offset = offsetof(NearestJob, is_signed),
     .size = sizeof(bool),
     .fallback = "false",
     .help = "Make the distance negative inside the geometry: inside any one of its instances."},
    {0},
};

enum { DISTANCE, POINT, TRIANGLE, INSTANCE, FIELD_COUNT };

static const Field FIELDS[] = {
    [DISTANCE] = {"distance", DTYPE_FLOAT32, "N",
                  .help = "To the nearest surface; infinite in an empty scene."},
    [POINT] = {"point", DTYPE_FLOAT64, "N,3", .width = 3, .help = "The nearest point of it."},
    [TRIANGLE] =
        {"triangle", DTYPE_INT32, "N",
         .help = "Its number in its mesh, or a point's in its cloud; the lowest, where several are as near."},
    [INSTANCE] = {"instance", DTYPE_INT32, "N", .help = "The lowest, where several are as near."},
    {0},
};

static bool decode(Job *job, Error *error) {
    const NearestJob *self = job->state;
    if (self->is_signed && job_has_points(job)) {
        return FAIL(error, ERROR_INVALID, "signed: a point cloud has no inside");
    }
    job->device_estimate = job_slices_estimate(job, self->points.shape[0]);
    return columns_declare(job, columns_wanted(job, (1U << FIELD_COUNT) - 1), 1, self->points.shape, error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    NearestJob *self = job->state;
    const uint32_t total = (uint32_t)self->points.shape[0], first = self->points_done;
    if (total == 0) {
        return STEP_DONE;
    }
    if (first == 0 && !job_top_level(job, stream, &self->top_level, error)) {
        return STEP_FAILED;
    }
    const uint32_t count = min_u32(stream_slice(stream) / RAYS_PER_POINT, total - first);
    const ColumnSlice slice = columns_slice(job, stream, count);
    const Seeking seeking = {.top_level = self->top_level,
                             .meter = job_walk_meter(job, stream, (uint64_t)count * RAYS_PER_POINT),
                             .points = rows_of(stream, &self->points, first, count),
                             .one_solid = job->geometry.by_parts,
                             .distance = {slice.device[DISTANCE]},
                             .point = {slice.device[POINT]},
                             .triangle = {slice.device[TRIANGLE]},
                             .instance = {slice.device[INSTANCE]}};
    nearest_find(stream, seeking, count, self->is_signed);
    job_renumber_triangles(job, stream, slice.device[TRIANGLE], count);
    columns_append(job, stream, &slice);
    self->points_done += count;
    job->progress = (double)self->points_done / total;
    return !stream_check_work(stream, error) ? STEP_FAILED
           : self->points_done < total       ? STEP_AGAIN
                                             : STEP_DONE;
}

static const JobKind NEAREST = {
    .route = "nearest",
    .summary = "Find the nearest point of the geometry",
    .description = "Distances are true ones in world space under any transform. The sign is right on closed "
                   "meshes, however they are wound, and small holes rarely mislead it.",
    .state_size = sizeof(NearestJob),
    .params = PARAMS,
    .body = "points",
    .geometry = GEOMETRY_REQUIRED,
    .takes_points = true,
    .decode_ignores_meshes = true,
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .decode = decode,
    .step = step,
};
REGISTER_JOB_KIND(NEAREST);
