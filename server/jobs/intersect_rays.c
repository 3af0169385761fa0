#include "server/jobs/intersect_rays.h"

#include <inttypes.h>

#include "kernels/rays/intersect.h"
#include "kernels/rays/rows.h"
#include "protocol/camera.h"
#include "protocol/placement.h"
#include "server/jobs/camera.h"

enum { USUAL_WIDTH = 800, USUAL_HEIGHT = 600, MOST_STEPS = 1 << 24 };

// Within these, a ray stays in float32's range under any transform that is taken.
#define SHORTEST_DIRECTION 1e-20
#define LONGEST_DIRECTION 1e20

const Param LIDAR_PARAMS[] = {
    {PARAM(LidarSpec, poses, ARRAY), .shape = "P,4,4|4,4", .element = AS_FLOAT64, .required = true,
     .range = {-FARTHEST_POINT, FARTHEST_POINT},
     .help = "Sensor to world. The sensor's x is forward and its z up."},
    {PARAM(LidarSpec, elevations, ARRAY), .shape = "B", .element = AS_FLOAT64, .required = true,
     .range = {-90, 90}, .help = "Of each beam, in degrees above the sensor's xy plane."},
    {PARAM(LidarSpec, steps, INTEGER), .range = {1, MOST_STEPS}, .required = true,
     .help = "Even steps in a turn, anticlockwise from +x."},
    {0},
};

// What is wrong with a ray, or NULL. Each test also fails for a NaN.
static inline const char *ray_fault(const double *ray) {
    if (!(fabs(ray[0]) + fabs(ray[1]) + fabs(ray[2]) <= FARTHEST_POINT)) {
        return "its origin must be finite, and within 1e30";
    }
    const double length = fabs(ray[3]) + fabs(ray[4]) + fabs(ray[5]);
    if (!(length >= SHORTEST_DIRECTION && length <= LONGEST_DIRECTION)) {
        return length == 0 ? "its direction is zero" : "its direction must be finite, and 1e-20 to 1e20 long";
    }
    return isunordered(ray[6], ray[7]) ? "its t range may be infinite, but not NaN" : NULL;
}

static inline double ray_number(const Array *rays, bool wide, size_t at) {
    return wide ? ((const double *)rays->data)[at] : ((const float *)rays->data)[at];
}

// It is inlined for each type, since this loop is a good part of a large job's time.
static inline __attribute__((always_inline)) bool check_rows(const Array *rays, bool wide, Error *error) {
    const size_t length = rays->shape[1];
    for (size_t row = 0; row < rays->shape[0]; row++) {
        double ray[RANGED_RAY_COLUMNS];
        UNROLLED
        for (size_t column = 0; column < RANGED_RAY_COLUMNS; column++) {
            const bool present = column < RAY_COLUMNS || length == RANGED_RAY_COLUMNS;
            ray[column] = present ? ray_number(rays, wide, row * length + column) : 0;
        }
        const char *fault = ray_fault(ray);
        if (fault) {
            return FAIL(error, ERROR_INVALID, "rays: row %zu is (%g, %g, %g) along (%g, %g, %g): %s", row,
                        ray[0], ray[1], ray[2], ray[3], ray[4], ray[5], fault);
        }
    }
    return true;
}

static bool check_list(RayRequest *request, Error *error) {
    const Array *rays = &request->rays;
    request->source.kind = SOURCE_LIST;
    request->rank = 1;
    request->shape[0] = rays->shape[0];
    return rays->dtype == DTYPE_FLOAT64 ? check_rows(rays, true, error) : check_rows(rays, false, error);
}

static bool check_camera(RayRequest *request, const Limits *limits, Error *error) {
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
    return camera_check(&request->camera, error);
}

static bool check_lidar(RayRequest *request, Job *job, Error *error) {
    const LidarSpec *lidar = &request->lidar;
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
    if (request->rays.data && request->rays.shape[1] == RANGED_RAY_COLUMNS &&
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

bool ray_request_check(RayRequest *request, Job *job, Error *error) {
    const bool listed = request->rays.data != NULL, scanned = request->lidar.given;
    const bool viewed =
        request->camera.given || request->width != ABSENT_INTEGER || request->height != ABSENT_INTEGER;
    if (listed + scanned + viewed > 1 || (listed + scanned + viewed == 0 && !job->scene_camera)) {
        return FAIL(error, ERROR_INVALID, "give exactly one of: rays; camera, width and height; lidar");
    }
    if (!check_range(request, error) || !(listed    ? check_list(request, error)
                                          : scanned ? check_lidar(request, job, error)
                                                    : check_camera(request, job->limits, error))) {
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
    return true;
}

bool ray_request_start(RayRequest *request, Job *job, Stream *stream, const Stage *stage, Error *error) {
    const size_t *shape = request->shape;
    if (request->source.kind == SOURCE_LIDAR) {
        request->source.lidar =
            lidar_upload(stream, &job->arena, request->poses, (uint32_t)shape[0],
                         request->lidar.elevations.data, (uint32_t)shape[1], (uint32_t)shape[2]);
    } else if (request->source.kind == SOURCE_CAMERA) {
        Framing framing;
        if (!job_frame(job, stream, stage, &request->camera, (uint32_t)shape[1], (uint32_t)shape[0], false,
                       &framing, error)) {
            return false;
        }
        const Camera camera = camera_resolve(&framing.shot, &framing.reach, 0);
        request->source.view = stage_view(stage, &camera);
    }
    return true;
}

RaySource ray_request_slice(const RayRequest *request, Stream *stream, uint32_t first, uint32_t most) {
    RaySource slice = request->source;
    slice.first = first;
    slice.count = min_u32(most, request->count - first);
    if (slice.kind == SOURCE_LIST) {
        slice.list = rows_upload(stream, &request->rays, first, slice.count);
    }
    return slice;
}
