// POST /v1/sample: random points on the geometry, uniform by area.
#include "kernels/solids/sampling.h"
#include "server/jobs/bodies.h"
#include "server/jobs/columns.h"
#include "server/jobs/variants.h"

enum { BYTES_PER_TRIANGLE = sizeof(uint32_t) + sizeof(uint64_t) };

typedef struct SampleJob {
    int64_t count, seed;
    Sampling sampling;
} SampleJob;

static const Param PARAMS[] = {
    {PARAM(SampleJob, count, INTEGER), .required = true, .range = {0, INT32_MAX}, .help = "How many points."},
    {PARAM(SampleJob, seed, INTEGER), .fallback = "0", .range = {0, 0x1p53},
     .help = "The same seed gives the same points, and a larger count adds to them."},
    {0},
};

enum { POINT, NORMAL, TRIANGLE, INSTANCE, FIELD_COUNT };

static const Field FIELDS[] = {
    [POINT] = {"point", DTYPE_FLOAT64, "N,3", .width = 3, .help = "In world space."},
    [NORMAL] = {"normal", DTYPE_FLOAT32, "N,3", .width = 3, .help = "Its triangle's, of length 1."},
    [TRIANGLE] = {"triangle", DTYPE_INT32, "N", .help = "Its number in its mesh."},
    [INSTANCE] = {"instance", DTYPE_INT32, "N", .help = "Its number in the geometry."},
    {0},
};

static bool decode(Job *job, Error *error) {
    const SampleJob *self = job->state;
    uint64_t triangles;
    if (!job_count_triangles(job, &triangles, error)) {
        return false;
    }
    job->device_estimate = triangles * BYTES_PER_TRIANGLE + job->geometry.instance_count * sizeof(Body);
    return columns_declare(job, columns_wanted(job, (1U << FIELD_COUNT) - 1), 1,
                           (size_t[]){(size_t)self->count}, error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    SampleJob *self = job->state;
    Sampling *sampling = &self->sampling;
    const uint32_t total = (uint32_t)self->count,
                   count = min_u32(stream_slice(stream), total - sampling->first);
    if (total == 0) {
        return STEP_DONE;
    }
    Bodies bodies;
    if (sampling->first == 0 && !(job_bodies(job, stream, false, &bodies, error) &&
                                  sampling_start(stream, &job->arena, bodies, sampling, error))) {
        return STEP_FAILED;
    }
    const ColumnSlice slice = columns_slice(job, stream, count);
    sampling->seed = (uint64_t)self->seed;
    sampling->point.at = slice.device[POINT];
    sampling->normal.at = slice.device[NORMAL];
    sampling->triangle.at = slice.device[TRIANGLE];
    sampling->instance.at = slice.device[INSTANCE];
    launch_sample_draw(stream, count, sampling);
    job_renumber_triangles(job, stream, slice.device[TRIANGLE], count);
    columns_append(job, stream, &slice);
    sampling->first += count;
    job->progress = (double)sampling->first / total;
    return sampling->first < total ? STEP_AGAIN : STEP_DONE;
}

static const JobKind SAMPLE = {
    .route = "sample",
    .summary = "Draw random points on the geometry",
    .description = "The points are independent, and uniform by area in world space.",
    .state_size = sizeof(SampleJob),
    .params = PARAMS,
    .geometry = GEOMETRY_REQUIRED,
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .decode = decode,
    .step = step,
};
REGISTER_JOB_KIND(SAMPLE);
