#include "server/jobs/intersect_rays.h"

#include <inttypes.h>

#include "kernels/rays/intersect.h"
#include "kernels/rays/rows.h"
#include "protocol/parameters/placement.h"
#include "server/jobs/camera.h"

enum { USUAL_WIDTH = 800, USUAL_HEIGHT = 600, MOST_STEPS = 1 << 24 };

// A longer list is checked on the device, where reading it costs next to nothing.
enum { MOST_CHECKED_ON_HOST = 1 << 14 };

const Param LIDAR_PARAMS[] = {
    {PARAM(LidarSpec, poses, ARRAY), .shape = "P,4,4|4,4", .element = AS_FLOAT64, .required = true,
     .range = {-FARTHEST_POINT, FARTHEST_POINT},
     .help = "Sensor to world. The sensor's x is forward and its z up."},
    {PARAM(LidarSpec, elevations, ARRAY), .shape = "B", .element = AS_FLOAT64, .required = true,
     .range = {-90, 90}, .help = "Of each beam, in degrees above the sensor's xy plane."},
    {PARAM(LidarSpec, steps, INTEGER), .range = {1, MOST_STEPS},
     .help = "Even steps in a turn, anticlockwise from +x."},
    {PARAM(LidarSpec, azimuths, ARRAY), .shape = "S", .element = AS_FLOAT64, .range = {-720, 720},
     .help = "In place of steps: the angle of each, in degrees anticlockwise from +x."},
    {0},
};

// The stream is not needed if the rays are on the host.
static bool check_row(Stream *stream, const DeviceArray *rays, uint32_t row, Error *error) {
    static const char *const FAULTS[] = {
        [RAY_BAD_ORIGIN] = "its origin must be finite, and within 1e30",
        [RAY_NO_DIRECTION] = "its direction is zero",
        [RAY_BAD_DIRECTION] = "its direction must be finite, and 1e-20 to 1e20 long",
        [RAY_BAD_RANGE] = "its t range may be infinite, but not NaN",
    };
    double ray[RANGED_RAY_COLUMNS] = {0};
    for (size_t column = 0; column < rays->shape[1]; column++) {
        ray[column] = device_array_get(stream, rays, row * rays->shape[1] + column);
    }
    const RayFault fault = ray_fault(&(Rows){.wide = {ray}, .length = RANGED_RAY_COLUMNS}, 0);
    return fault == RAY_SOUND ||
           FAIL(error, ERROR_INVALID, "rays: row %u is (%g, %g, %g) along (%g, %g, %g): %s", row, ray[0],
                ray[1], ray[2], ray[3], ray[4], ray[5], FAULTS[fault]);
}

static bool is_checked_on_host(const DeviceArray *rays) {
    return rays->host.data && rays->shape[0] <= MOST_CHECKED_ON_HOST;
}

static bool check_list(RayRequest *request, Error *error) {
    const size_t count = request->shape[0] = request->rays.shape[0];
    request->source.kind = SOURCE_LIST;
    request->rank = 1;
    bool ok = true;
    for (uint32_t row = 0; ok && row < count && is_checked_on_host(&request->rays); row++) {
        ok = check_row(NULL, &request->rays, row, error);
    }
    return ok;
}

static bool check_camera(RayRequest *request, const Job *job, Error *error) {
    const Limits *limits = job->limits;
    request->width = request->width == ABSENT_INTEGER ? USUAL_WIDTH : request->width;
    request->height = request->height == ABSENT_INTEGER ? USUAL_HEIGHT : request->height;
    request->source.kind = SOURCE_CAMERA;
    request->source.row_length = (uint32_t)request->width;
    request->rank = 2;
    request->shape[0] = (size_t)request->height;
    request->shape[1] = (size_t)request->width;
    if (max_u64(request->shape[0], request->shape[1]) > limits->max_image_side) {
        return FAIL(error, ERROR_INVALID,
                    "width x height is %zu x %zu; at most %" PRIu64 " a side is taken (max-image-side)",
                    request->shape[1], request->shape[0], limits->max_image_side);
    }
    return job_check_camera(job, &request->camera, (uint32_t)request->width, (uint32_t)request->height,
                            error);
}

static bool check_lidar(RayRequest *request, Job *job, Error *error) {
    LidarSpec *lidar = &request->lidar;
    if ((lidar->steps == ABSENT_INTEGER) == !lidar->azimuths.data) {
        return FAIL(error, ERROR_INVALID, "%s",
                    lidar->azimuths.data ? "lidar: give either steps or azimuths, not both"
                                         : "lidar.steps is required, unless lidar.azimuths is given");
    }
    lidar->steps = lidar->azimuths.data ? (int64_t)lidar->azimuths.shape[0] : lidar->steps;
    const size_t poses = array_count(&lidar->poses) / 16, beams = lidar->elevations.shape[0];
    request->source.kind = SOURCE_LIDAR;
    request->source.row_length = (uint32_t)lidar->steps;
    request->rank = 3;
    memcpy(request->shape, (size_t[]){poses, beams, (size_t)lidar->steps}, sizeof request->shape);
    job->device_estimate += poses * sizeof(Transform) + (2 * beams + (size_t)lidar->steps) * sizeof(SinCos);
    request->poses = pool_alloc(job->pool, poses, sizeof(Transform), error);
    for (size_t pose = 0; pose < poses && request->poses; pose++) {
        if (!transform_from_matrix((const double *)lidar->poses.data + 16 * pose, &request->poses[pose],
                                   error)) {
            return FAIL_WITHIN(error, "lidar.poses: row %zu", pose);
        }
    }
    return request->poses != NULL;
}

static bool check_range(RayRequest *request, Error *error) {
    if (request->rays.given && request->rays.shape[1] == RANGED_RAY_COLUMNS &&
        !(isnan(request->t_min) && isnan(request->t_max))) {
        return FAIL(error, ERROR_INVALID, "rays of N x 8 have their own t range; leave out t_min and t_max");
    }
    const double t_min = isnan(request->t_min) ? 0 : request->t_min,
                 t_max = isnan(request->t_max) ? INFINITY : request->t_max;
    request->source.t_min = (float)t_min;
    request->source.t_max = (float)t_max;
    return t_min <= t_max ||
           FAIL(error, ERROR_INVALID, "t_max is %g; it must be at least t_min, which is %g", t_max, t_min);
}

static bool check_filter(RayRequest *request, Job *job, Error *error) {
    const Array *mask = &request->masks.mask.host;
    const bool fits = mask->rank == 1
                          ? mask->shape[0] == 1 || mask->shape[0] == request->count
                          : mask->rank == request->rank &&
                                memcmp(mask->shape, request->shape, mask->rank * sizeof *mask->shape) == 0;
    if (request->masks.mask.given && !fits) {
        char shape[ARRAY_SHAPE_TEXT_SIZE];
        array_shape_text(mask, shape);
        return FAIL(error, ERROR_INVALID,
                    "mask: its shape is %s; give one value, or one for each of the %u rays, flat or in the "
                    "shape of the result",
                    shape, request->count);
    }
    request->filter = (RayFilter){.is_used = request->from_surface,
                                  .from_surface = request->from_surface,
                                  .row_step = array_count(mask) != 1};
    return ray_masks_check(&request->masks, job, error);
}

bool ray_request_check(RayRequest *request, Job *job, Error *error) {
    const bool listed = request->rays.given, scanned = request->lidar.given;
    const bool viewed =
        request->camera.given || request->width != ABSENT_INTEGER || request->height != ABSENT_INTEGER;
    if (listed + scanned + viewed > 1 || (listed + scanned + viewed == 0 && !job->scene_camera)) {
        return FAIL(error, ERROR_INVALID, "give exactly one of: rays; camera, width and height; lidar");
    }
    if (!check_range(request, error) || !(listed    ? check_list(request, error)
                                          : scanned ? check_lidar(request, job, error)
                                                    : check_camera(request, job, error))) {
        return false;
    }
    double count = 1;
    for (uint32_t axis = 0; axis < request->rank; axis++) {
        count *= (double)request->shape[axis];
    }
    if (count > INT32_MAX) {
        return FAIL(error, ERROR_WORK_LIMIT, "that is %.0f rays; a job takes at most %d", count, INT32_MAX);
    }
    request->count = (uint32_t)count;
    return check_filter(request, job, error);
}

bool ray_request_start(RayRequest *request, Job *job, Stream *stream, const TopLevel *top_level,
                       Error *error) {
    const size_t *shape = request->shape;
    if (!ray_masks_start(&request->masks, job, stream, top_level, &request->filter, error)) {
        return false;
    }
    if (request->source.kind == SOURCE_LIDAR) {
        request->source.lidar = lidar_upload(stream, &job->arena, request->poses, (uint32_t)shape[0],
                                             request->lidar.elevations.data, (uint32_t)shape[1],
                                             request->lidar.azimuths.data, (uint32_t)shape[2]);
    } else if (request->source.kind == SOURCE_CAMERA) {
        Framing framing = {0};
        if (!job_frame(job, stream, top_level, &request->camera, (uint32_t)shape[1], (uint32_t)shape[0],
                       false, &framing, error)) {
            return false;
        }
        const Camera camera = camera_resolve(&framing.shot, &framing.reach, 0);
        request->source.view = top_level_view(top_level, &camera);
    }
    return true;
}

bool ray_request_slice(const RayRequest *request, Stream *stream, uint32_t first, uint32_t most,
                       RaySource *slice, Error *error) {
    *slice = request->source;
    slice->first = first;
    slice->count = min_u32(most, request->count - first);
    if (slice->kind != SOURCE_LIST) {
        return true;
    }
    slice->list = rows_of(stream, &request->rays, first, slice->count);
    const uint32_t row = !is_checked_on_host(&request->rays)
                             ? intersect_first_fault(stream, slice->list, slice->count)
                             : UINT32_MAX;
    return stream_ok(stream, error) &&
           (row == UINT32_MAX || check_row(stream, &request->rays, first + row, error));
}

RayFilter ray_request_filter(const RayRequest *request, Stream *stream, const RaySource *slice) {
    RayFilter filter = request->filter;
    filter.masks.at = (uint32_t *)device_array_part(
        stream, &request->masks.mask, filter.row_step ? slice->first : 0, filter.row_step ? slice->count : 1);
    return filter;
}
