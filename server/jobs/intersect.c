// POST /v1/intersect: where rays meet the geometry.
#include "kernels/rays/intersect.h"

#include "protocol/parameters/camera.h"
#include "protocol/results/point_cloud.h"
#include "server/jobs/columns.h"
#include "server/jobs/intersect_rays.h"
#include "server/jobs/points.h"
#include "server/jobs/top_level.h"
#include "server/jobs/variants.h"

typedef enum Mode { MODE_CLOSEST, MODE_ANY, MODE_COUNT, MODE_ALL } Mode;
static const char *const MODES[] = {"closest", "any", "count", "all", NULL};

typedef struct Intersect {
    RayRequest request; // first, so that its parameters' offsets hold here too
    Mode mode;
    double radius;
    uint32_t columns; // a bit for each that it gives
    TopLevel top_level;
    uint32_t slice; // in rays; 0 until the first step
    uint32_t rays_done;
    size_t rows_done;
} Intersect;

static const Param PARAMS[] = {
    {PARAM(RayRequest, rays, DEVICE_ARRAY), .shape = "N,6|N,8", .streamed = true, .any_values = true,
     .help = "Origin and direction, and perhaps the ray's own t_min and t_max."},
    {PARAM(RayRequest, camera, OBJECT), .members = CAMERA_PARAMS,
     .help = "In place of rays: one through each pixel's centre, whose t is depth along the view axis. By "
             "default the scene's own."},
    {PARAM(RayRequest, width, INTEGER), .range = {1, INT32_MAX},
     .help = "Of the camera, up to max-image-side; 800 by default."},
    {PARAM(RayRequest, height, INTEGER), .range = {1, INT32_MAX},
     .help = "Of the camera, up to max-image-side; 600 by default."},
    {PARAM(RayRequest, lidar, OBJECT), .members = LIDAR_PARAMS,
     .help = "In place of rays: one for each pose, beam and step, whose t is range."},
    {PARAM(RayRequest, t_min, NUMBER), .help = "The least t that counts; 0 by default. It may be negative."},
    {PARAM(RayRequest, t_max, NUMBER), .help = "The greatest t that counts; no limit by default."},
    {PARAM(Intersect, mode, CHOICE), .choices = MODES, .fallback = "\"closest\"",
     .help = "The first crossing of each ray, whether it has any, how many, or a row for each."},
    RAY_MASK_PARAMS(RayRequest, "N|H,W|P,B,S", "for each ray, flat or in the shape of the result"),
    {PARAM(RayRequest, from_surface, BOOL), .fallback = "false",
     .help = "A ray does not hit the surface that it starts on."},
    RADIUS_PARAM(Intersect),
    {0},
};

enum { RAY, T, TRIANGLE, INSTANCE, LABEL, UV, POINT, NORMAL, HIT, COUNT };

static const Field FIELDS[] = {
    [RAY] = {"ray", DTYPE_INT32, "M", .help = "In mode all: the ray's number, counted in C order."},
    [T] = {"t", DTYPE_FLOAT32, "...", .help = "In lengths of the direction; infinite at a miss."},
    [TRIANGLE] = {"triangle", DTYPE_INT32, "...",
                  .help = "Its number in its mesh, or a point's in its cloud; -1 at a miss."},
    [INSTANCE] = {"instance", DTYPE_INT32, "...", .help = "-1 at a miss."},
    [LABEL] = {"label", DTYPE_INT32, "...", .on_request = true, .help = "The instance's; -1 at a miss."},
    [UV] = {"uv", DTYPE_FLOAT32, "...,2", .width = 2, .on_request = true,
            .help = "The weights of the triangle's second and third corners; zero at a miss."},
    [POINT] = {"point", DTYPE_FLOAT64, "...,3", .width = 3, .on_request = true, .help = "NaN at a miss."},
    [NORMAL] = {"normal", DTYPE_FLOAT32, "...,3", .width = 3, .on_request = true,
                .help =
                    "The triangle's own, outwards by its winding whichever face was hit; zero at a miss."},
    [HIT] = {"hit", DTYPE_BOOL, "...", .help = "In mode any."},
    [COUNT] = {"count", DTYPE_INT32, "...", .help = "In mode count."},
    {0},
};

static const struct {
    uint32_t columns;
    const char *names, *when;
} OFFERS[] = {
    [MODE_CLOSEST] = {(1U << HIT) - (1U << T), "t,triangle,instance,label,uv,point,normal",
                      "in mode closest"},
    [MODE_ANY] = {1U << HIT, "hit", "in mode any"},
    [MODE_COUNT] = {1U << COUNT, "count", "in mode count"},
    [MODE_ALL] = {(1U << HIT) - 1, "ray,t,triangle,instance,label,uv,point,normal", "in mode all"},
};

static const char *const PLY_NAMES[][4] = {
    [RAY] = {"ray"},     [T] = {"t"},       [TRIANGLE] = {"triangle"}, [INSTANCE] = {"instance"},
    [LABEL] = {"label"}, [UV] = {"u", "v"}, [POINT] = {"x", "y", "z"}, [NORMAL] = {"nx", "ny", "nz"},
};

static bool choose_columns(Job *job, Intersect *self, Error *error) {
    const uint32_t offered = OFFERS[self->mode].columns;
    const bool as_cloud = job->result.format == FORMAT_PLY;
    if (as_cloud && !(offered >> POINT & 1)) {
        return FAIL(error, ERROR_INVALID, "format ply needs points, so mode must be closest or all");
    }
    self->columns = as_cloud ? job->result.asked | 1U << POINT : columns_wanted(job, offered);
    return result_only(&job->result, OFFERS[self->mode].names, OFFERS[self->mode].when, error);
}

static bool decode(Job *job, Error *error) {
    Intersect *self = job->state;
    RayRequest *request = &self->request;
    if (!choose_columns(job, self, error) || !ray_request_check(request, job, error)) {
        return false;
    }
    job->device_estimate += job_slices_estimate(job, request->count);
    job->slow_encode = job->result.format == FORMAT_PLY;
    return self->mode == MODE_ALL ? columns_reserve(job, self->columns, 0, error)
                                  : columns_declare(job, self->columns, request->rank, request->shape, error);
}

static HitColumns hit_columns(const ColumnSlice *slice) {
    void *const *device = slice->device;
    return (HitColumns){.t = {device[T]},
                        .ray = {device[RAY]},
                        .triangle = {device[TRIANGLE]},
                        .instance = {device[INSTANCE]},
                        .label = {device[LABEL]},
                        .uv = {device[UV]},
                        .point = {device[POINT]},
                        .normal = {device[NORMAL]}};
}

static ColumnSlice cast_for_one_row(Job *job, Stream *stream, const RayBatch *batch) {
    const Intersect *self = job->state;
    const ColumnSlice slice = columns_slice(job, stream, batch->source.count);
    if (self->mode == MODE_ANY) {
        intersect_any(stream, batch, (DeviceU8){slice.device[HIT]});
    } else if (self->mode == MODE_COUNT) {
        intersect_count(stream, batch, (DeviceU32){slice.device[COUNT]});
    } else {
        const HitColumns hits = hit_columns(&slice);
        intersect_closest(stream, batch, &hits);
    }
    return slice;
}

// It may shorten the batch. The next is sized by how this one went, so that few rays are counted twice.
static bool cast_for_all(Job *job, Stream *stream, RayBatch *batch, ColumnSlice *slice, Error *error) {
    Intersect *self = job->state;
    const uint32_t most = stream_slice(stream);
    CrossingPlan plan;
    if (!intersect_plan_all(stream, batch, most, &plan, error) ||
        !columns_reserve(job, self->columns, self->rows_done + plan.row_count, error)) {
        return false;
    }
    self->slice = min_u32(batch->source.count * (plan.row_count < most / 2 ? 2 : 1), most);
    *slice = columns_slice(job, stream, plan.row_count);
    const HitColumns hits = hit_columns(slice);
    return intersect_all(stream, batch, &plan, &hits, error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    Intersect *self = job->state;
    RayRequest *request = &self->request;
    if (request->count == 0) {
        return STEP_DONE;
    }
    if (self->slice == 0) {
        self->slice = stream_slice(stream);
        if (!job_set_radius(job, self->radius, error) ||
            !job_top_level(job, stream, &self->top_level, error) ||
            !ray_request_start(request, job, stream, &self->top_level, error)) {
            return STEP_FAILED;
        }
    }
    RayBatch batch = {.top_level = self->top_level};
    if (!ray_request_slice(request, stream, self->rays_done, self->slice, &batch.source, error)) {
        return STEP_FAILED;
    }
    batch.filter = ray_request_filter(request, stream, &batch.source);
    batch.meter = job_walk_meter(job, stream, batch.source.count);
    ColumnSlice slice;
    if (self->mode != MODE_ALL) {
        slice = cast_for_one_row(job, stream, &batch);
    } else if (!cast_for_all(job, stream, &batch, &slice, error)) {
        return STEP_FAILED;
    }
    job_renumber_triangles(job, stream, slice.device[TRIANGLE], slice.rows);
    columns_append(job, stream, &slice);
    self->rows_done += slice.rows;
    self->rays_done += batch.source.count;
    job->progress = (double)self->rays_done / request->count;
    return !stream_check_work(stream, error)  ? STEP_FAILED
           : self->rays_done < request->count ? STEP_AGAIN
                                              : STEP_DONE;
}

static bool write_cloud(Job *job, const Intersect *self, Error *error) {
    static const uint32_t ORDER[] = {POINT, NORMAL, T, RAY, TRIANGLE, INSTANCE, LABEL, UV};
    PointProperty properties[COUNT_OF(ORDER)];
    size_t count = 0;
    for (const uint32_t *column = ORDER; column < ORDER + COUNT_OF(ORDER); column++) {
        if (self->columns >> *column & 1) {
            properties[count++] = (PointProperty){PLY_NAMES[*column], FIELDS[*column].dtype,
                                                  job_column(job, *column).host.data};
        }
    }
    return point_cloud_write(properties, count, self->rows_done, &job->output, error);
}

static bool encode(Job *job, Error *error) {
    const Intersect *self = job->state;
    return (self->mode != MODE_ALL || columns_declare(job, self->columns, 1, &self->rows_done, error)) &&
           (job->result.format != FORMAT_PLY || write_cloud(job, self, error));
}

static const JobKind INTERSECT = {
    .route = "intersect",
    .summary = "Cast rays at the geometry",
    .description =
        "Both faces of a triangle are hit, and a crossing through a shared edge or vertex counts once. "
        "Columns are shaped [ray], [height, width] or [pose, beam, step]; in mode all they have a row "
        "for each crossing, by ray and then t. Format ply is a point cloud of the hits, with any "
        "further properties that `fields` names.",
    .state_size = sizeof(Intersect),
    .params = PARAMS,
    .body = "rays",
    .geometry = GEOMETRY_REQUIRED,
    .takes_points = true,
    .decode_ignores_meshes = true,
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ) | FORMAT_BIT(FORMAT_PLY),
    .decode = decode,
    .step = step,
    .encode = encode,
};
REGISTER_JOB_KIND(INTERSECT);
