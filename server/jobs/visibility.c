// POST /v1/visibility: how much each point sees of some directions or targets.
#include "kernels/rays/visibility.h"

#include "server/jobs/columns.h"
#include "server/jobs/points.h"
#include "server/jobs/ray_masks.h"
#include "server/jobs/top_level.h"

typedef struct VisibilityJob {
    Visibility work; // first, so that its parameters' offsets hold here too
    DeviceArray directions, targets;
    RayMasks masks;
    bool from_surface, started;
    double radius;
} VisibilityJob;

#define HEAVIEST_WEIGHT 1e28 // so that a sum of them fits float32

static const Param PARAMS[] = {
    {PARAM(Visibility, points, DEVICE_ARRAY), .shape = "N,3", .streamed = true, .required = true,
     .range = {-FARTHEST_POINT, FARTHEST_POINT}, .help = "Where to look from."},
    {PARAM(Visibility, normals, DEVICE_ARRAY), .shape = "N,3", .streamed = true,
     .help = "One for each point, of any length but zero. Only what is in front of it then counts."},
    {PARAM(VisibilityJob, directions, DEVICE_ARRAY), .shape = "K,3", .streamed = true, .element = AS_FLOAT64,
     .help = "Towards the sun or the sky, of any length but zero."},
    {PARAM(VisibilityJob, targets, DEVICE_ARRAY), .shape = "K,3", .streamed = true, .element = AS_FLOAT64,
     .range = {-FARTHEST_POINT, FARTHEST_POINT}, .help = "In place of directions: points to look at."},
    {PARAM(Visibility, weights, DEVICE_ARRAY), .shape = "K", .streamed = true, .element = AS_FLOAT64,
     .range = {-HEAVIEST_WEIGHT, HEAVIEST_WEIGHT},
     .help = "One for each direction or target; all 1 by default."},
    {PARAM(Visibility, offset, NUMBER), .range = {0, FARTHEST_POINT},
     .help =
         "How far from its point a ray starts: along the normal, or without normals along the ray. The "
         "surface that a point or a target lies on never blocks, so it is needed only for points that lie "
         "roughly on one."},
    RAY_MASK_PARAMS(VisibilityJob, "N|N,K", "for each point, or N x K for each ray, or 1 x K"),
    {PARAM(VisibilityJob, from_surface, BOOL), .fallback = "true",
     .help = "The surface that a point lies on does not block its rays."},
    RADIUS_PARAM(VisibilityJob),
    {0},
};

static const Field FIELDS[] = {
    {"visible", DTYPE_FLOAT32, "N", .help = "For each point, the sum of the weights of what it sees."},
    {0},
};

static bool check_length(const char *name, const Array *array, size_t rows, const char *each, Error *error) {
    return array->rank == 0 || array->shape[0] == rows ||
           FAIL(error, ERROR_INVALID, "%s has %zu rows; it must have %zu, one for each %s", name,
                array->shape[0], rows, each);
}

static bool refuse_zero(const char *name, size_t row, Error *error) {
    return FAIL(error, ERROR_INVALID, "%s: row %zu is zero; it must point somewhere", name, row);
}

static bool check_none_zero(const char *name, const Array *vectors, Error *error) {
    for (size_t row = 0; vectors->data && row < vectors->shape[0]; row++) {
        if (array_get(vectors, 3 * row) == 0 && array_get(vectors, 3 * row + 1) == 0 &&
            array_get(vectors, 3 * row + 2) == 0) {
            return refuse_zero(name, row, error);
        }
    }
    return true;
}

// For vectors that the host has not seen.
static bool check_none_zero_on_device(Stream *stream, const char *name, const DeviceArray *vectors,
                                      Error *error) {
    const uint32_t row =
        vectors->given && !vectors->host.data ? device_array_first_zero_vector(stream, vectors) : UINT32_MAX;
    return stream_ok(stream, error) && (row == UINT32_MAX || refuse_zero(name, row, error));
}

static bool check_masks(Job *job, Error *error) {
    VisibilityJob *self = job->state;
    Visibility *work = &self->work;
    const DeviceArray *mask = &self->masks.mask;
    const size_t rows = mask->given ? mask->shape[0] : 1, columns = mask->rank == 2 ? mask->shape[1] : 1;
    if ((rows != 1 && rows != work->points.shape[0]) || (columns != 1 && columns != work->aim_count)) {
        return FAIL(error, ERROR_INVALID,
                    "mask: it is %zu x %zu; it needs 1 row or %zu, one for each point, and 1 column or %u",
                    rows, columns, work->points.shape[0], work->aim_count);
    }
    if (rows * columns > INT32_MAX) {
        return FAIL(error, ERROR_WORK_LIMIT, "mask: it has %zu values; a job takes at most %d",
                    rows * columns, INT32_MAX);
    }
    work->filter = (RayFilter){.is_used = !self->from_surface,
                               .from_surface = self->from_surface,
                               .row_step = rows == 1 ? 0 : (uint32_t)columns};
    work->aim_step = columns != 1;
    job->device_estimate += rows * columns * sizeof(uint32_t);
    return ray_masks_check(&self->masks, job, error);
}

static bool decode(Job *job, Error *error) {
    VisibilityJob *self = job->state;
    Visibility *work = &self->work;
    if (self->directions.given == self->targets.given) {
        return FAIL(error, ERROR_INVALID, "give exactly one of directions and targets");
    }
    work->to_targets = self->targets.given;
    const DeviceArray *aims = work->to_targets ? &self->targets : &self->directions;
    const size_t points = work->points.shape[0];
    if (!check_length("normals", &work->normals.host, points, "point", error) ||
        !check_length("weights", &work->weights.host, aims->shape[0],
                      work->to_targets ? "target" : "direction", error) ||
        !check_none_zero("normals", &work->normals.host, error) ||
        !check_none_zero("directions", &self->directions.host, error)) {
        return false;
    }
    work->aim_count = (uint32_t)aims->shape[0];
    job->device_estimate = job_slices_estimate(job, points + work->aim_count);
    return check_masks(job, error) && job_declare(job, "visible", ARRAY_LAYOUT(DTYPE_FLOAT32, points), error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    VisibilityJob *self = job->state;
    Visibility *work = &self->work;
    if (work->points.shape[0] == 0) {
        return STEP_DONE;
    }
    if (!self->started) {
        self->started = true;
        TopLevel top_level;
        work->aims = work->to_targets ? self->targets : self->directions;
        if (!check_none_zero_on_device(stream, "normals", &work->normals, error) ||
            !check_none_zero_on_device(stream, "directions", &self->directions, error) ||
            !job_set_radius(job, self->radius, error) || !job_top_level(job, stream, &top_level, error) ||
            !ray_masks_start(&self->masks, job, stream, &top_level, &work->filter, error)) {
            return STEP_FAILED;
        }
        work->filter.masks.at = device_array_whole(stream, &job->arena, &self->masks.mask);
        visibility_start(work, stream, &job->arena, &top_level);
    }
    const WorkMeter meter =
        job_walk_meter(job, stream, min_u64(work->points.shape[0] * work->aim_count, stream_slice(stream)));
    if (!visibility_advance(work, stream, meter, error) || !stream_check_work(stream, error)) {
        return STEP_FAILED;
    }
    job_append(job, stream, "visible", work->visible.at, work->visible_count);
    job->progress = visibility_progress(work);
    return work->points_done < work->points.shape[0] ? STEP_AGAIN : STEP_DONE;
}

static const JobKind VISIBILITY = {
    .route = "visibility",
    .summary = "Sum what each point can see",
    .description =
        "Every point against every direction or target, for sun hours, sky view and viewsheds. The "
        "rays are made and summed on the device.",
    .state_size = sizeof(VisibilityJob),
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
REGISTER_JOB_KIND(VISIBILITY);
