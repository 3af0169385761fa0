// POST /v1/nearest: the closest point of the geometry, and the distance to it.
#include "kernels/rays/nearest.h"

#include <stdio.h>

#include "kernels/rays/rows.h"
#include "kernels/winding/winding.h"
#include "server/jobs/columns.h"
#include "server/jobs/grid.h"
#include "server/jobs/points.h"
#include "server/jobs/top_level.h"
#include "server/jobs/variants.h"

// About how many rays a point costs.
enum { RAYS_PER_POINT = 8, INSTANCES_WOUND_PER_RAY = 8 };

enum { INSIDE_PARITY, INSIDE_WINDING };

typedef struct GridSpec {
    bool given;
    double domain[6], resolution[3];
} GridSpec;

typedef struct NearestJob {
    DeviceArray points;
    GridSpec grid;
    bool is_signed;
    int inside;
    double max_distance;

    PointGrid grid_points;
    uint32_t columns; // a bit for each that is wanted
    TopLevel top_level;
    Winding winding;
    uint32_t point_count, points_done;
} NearestJob;

static const Param GRID_PARAMS[] = {
    {PARAM(GridSpec, domain, NUMBERS), .required = true, .range = {-FARTHEST_POINT, FARTHEST_POINT},
     .help = "[x0, y0, z0, x1, y1, z1]."},
    {PARAM(GridSpec, resolution, NUMBERS), .spread = true, .range = {2, 65536},
     .help = "Points along x, y and z, both ends included; or one for all. Default 128."},
    {0},
};

static const Param PARAMS[] = {
    {PARAM(NearestJob, points, DEVICE_ARRAY), .shape = "N,3", .streamed = true,
     .range = {-FARTHEST_POINT, FARTHEST_POINT}, .help = "Where to measure from."},
    {PARAM(NearestJob, grid, OBJECT), .members = GRID_PARAMS,
     .help = "In place of points. Each column is then a volume that carries its affine."},
    {.name = "signed",
     .type = PARAM_BOOL,
     .offset = offsetof(NearestJob, is_signed),
     .size = sizeof(bool),
     .fallback = "false",
     .help = "Make the distance negative inside the geometry: inside any one of its instances."},
    {PARAM(NearestJob, inside, CHOICE), .choices = (const char *const[]){"parity", "winding", NULL},
     .help =
         "Makes the distance signed, and says how: by counting crossings, as signed=true does, or where the "
         "winding number's size is over a half, which suits open scans and shells that overlap."},
    {PARAM(NearestJob, max_distance, NUMBER), .positive = true,
     .help = "A point that is further than this from the geometry is a miss."},
    {0},
};

enum { DISTANCE, POINT, TRIANGLE, INSTANCE, NORMAL, UV, WINDING, WARNING, COLUMN_COUNT = WARNING };

static const Field FIELDS[] = {
    [DISTANCE] = {"distance", DTYPE_FLOAT32, "...", .help = "To the nearest surface; infinite at a miss."},
    [POINT] = {"point", DTYPE_FLOAT64, "...,3", .width = 3, .help = "The nearest point of it."},
    [TRIANGLE] =
        {"triangle", DTYPE_INT32, "...",
         .help = "Its number in its mesh, or a point's in its cloud; the lowest, where several are as near."},
    [INSTANCE] = {"instance", DTYPE_INT32, "...", .help = "The lowest, where several are as near."},
    [NORMAL] = {"normal", DTYPE_FLOAT32, "...,3", .width = 3, .on_request = true,
                .help = "The triangle's own, outwards by its winding; zero at a miss."},
    [UV] = {"uv", DTYPE_FLOAT32, "...,2", .width = 2, .on_request = true,
            .help = "The weights of the triangle's second and third corners; zero at a miss."},
    [WINDING] = {"winding", DTYPE_FLOAT32, "...", .on_request = true,
                 .help = "The winding number: 1 inside a closed surface and 0 outside, to about 0.005."},
    [WARNING] =
        {"warning", .shape = "", .is_text = true,
         .help = "Present if winding numbers are used on a mesh whose faces are wound so that they mislead."},
    {0},
};

static bool declare_grid(Job *job, Error *error) {
    NearestJob *self = job->state;
    PointGrid *grid = &self->grid_points;
    if (!grid_from_domain(self->grid.domain, self->grid.resolution, "a grid", grid, error)) {
        return FAIL_WITHIN(error, "grid");
    }
    Array rows = ARRAY_LAYOUT(DTYPE_FLOAT32, grid->resolution[0], grid->resolution[1], grid->resolution[2]);
    if (array_count(&rows) > INT32_MAX) {
        return FAIL(error, ERROR_WORK_LIMIT, "grid: that is %zu points; a job takes at most %d",
                    array_count(&rows), INT32_MAX);
    }
    self->point_count = (uint32_t)array_count(&rows);
    rows.has_affine = true;
    rows.affine = (Transform){{{grid->spacing.x, 0, 0}, {0, grid->spacing.y, 0}, {0, 0, grid->spacing.z}},
                              grid->origin};
    bool ok = columns_reserve(job, self->columns, self->point_count, error);
    for (uint32_t field = 0; ok && field < COLUMN_COUNT; field++) {
        rows.dtype = FIELDS[field].dtype;
        rows.shape[3] = FIELDS[field].width;
        rows.rank = FIELDS[field].width ? 4 : 3;
        ok = job_declare(job, FIELDS[field].name, rows, error);
    }
    return ok;
}

static bool signs_by_winding(const NearestJob *self) {
    return self->inside == INSIDE_WINDING && self->columns >> DISTANCE & 1;
}

static bool needs_winding(const NearestJob *self) {
    return signs_by_winding(self) || self->columns >> WINDING & 1;
}

static bool decode(Job *job, Error *error) {
    NearestJob *self = job->state;
    if (self->points.given == self->grid.given) {
        return FAIL(error, ERROR_INVALID, "%s",
                    self->grid.given ? "give either points or grid, not both"
                                     : "points is required, unless grid is given");
    }
    self->columns = columns_wanted(job, (1U << COLUMN_COUNT) - 1);
    self->inside = self->inside < 0 && self->is_signed ? INSIDE_PARITY : self->inside;
    if (job_has_points(job) && (self->inside >= 0 || self->columns >> NORMAL)) {
        return FAIL(error, ERROR_INVALID, "%s",
                    self->inside >= 0 ? "signed: a point cloud has no inside"
                                      : "fields: a point cloud has no normal, uv or winding");
    }
    self->point_count = (uint32_t)self->points.shape[0];
    const bool ok = self->grid.given ? declare_grid(job, error)
                                     : columns_declare(job, self->columns, 1, self->points.shape, error);
    job->device_estimate = job_slices_estimate(job, self->point_count);
    return ok;
}

static bool warn_of_faults(Job *job, const ClusterTree *trees, Error *error) {
    enum { WARNING_SIZE = 200 };
    static const char *const FAULTS[] = {[WINDING_MIXED] = "are not wound alike",
                                         [WINDING_CANCELS] =
                                             "cancel, as they do if each is there both ways round"};
    for (uint32_t at = 0; at < job->geometry.instance_count; at++) {
        const WindingFault fault = trees[job->geometry.instances[at].mesh].fault;
        if (fault != WINDING_SOUND) {
            char text[WARNING_SIZE];
            snprintf(text, sizeof text,
                     "the faces of instance %u's mesh %s, so winding numbers do not tell its inside; try "
                     "inside=parity",
                     at, FAULTS[fault]);
            return result_text(&job->result, "warning", text, error);
        }
    }
    return true;
}

static bool start_winding(Job *job, Stream *stream, Error *error) {
    static const Derivation WHOLE = {.size = sizeof(ClusterTree), .build = cluster_tree_build},
                            BY_PARTS = {.size = sizeof(ClusterTree), .build = cluster_tree_build_by_parts};
    NearestJob *self = job->state;
    ClusterTree *trees = pool_alloc(job->pool, job->geometry.mesh_count, sizeof *trees, error);
    for (uint32_t mesh = 0; trees && mesh < job->geometry.mesh_count; mesh++) {
        const ClusterTree *tree =
            job_derive(job, stream, job->geometry.by_parts ? &BY_PARTS : &WHOLE, mesh, error);
        if (!tree) {
            return false;
        }
        trees[mesh] = *tree;
    }
    return trees && warn_of_faults(job, trees, error) &&
           winding_start(&self->winding, stream, &job->arena, job->pool, &job->geometry, &self->top_level,
                         trees, error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    NearestJob *self = job->state;
    const uint32_t total = self->point_count, first = self->points_done;
    if (total == 0) {
        return STEP_DONE;
    }
    if (first == 0 && (!job_top_level(job, stream, &self->top_level, error) ||
                       (needs_winding(self) && !start_winding(job, stream, error)))) {
        return STEP_FAILED;
    }
    const uint32_t rays =
        RAYS_PER_POINT +
        needs_winding(self) * (RAYS_PER_POINT + job->geometry.instance_count / INSTANCES_WOUND_PER_RAY);
    const uint32_t count = min_u32(max_u32(stream_slice(stream) / rays, 1), total - first);
    const ColumnSlice slice = columns_slice(job, stream, count);
    const Seeking seeking = {.top_level = self->top_level,
                             .meter = job_walk_meter(job, stream, (uint64_t)count * rays),
                             .points = self->grid.given ? grid_rows(stream, &self->grid_points, first, count)
                                                        : rows_of(stream, &self->points, first, count),
                             .one_solid = job->geometry.by_parts,
                             .max_distance = isnan(self->max_distance) ? 0 : self->max_distance,
                             .distance = {slice.device[DISTANCE]},
                             .point = {slice.device[POINT]},
                             .triangle = {slice.device[TRIANGLE]},
                             .instance = {slice.device[INSTANCE]},
                             .normal = {slice.device[NORMAL]},
                             .uv = {slice.device[UV]}};
    if (self->columns & ~(1U << WINDING)) {
        nearest_find(stream, seeking, count, self->inside == INSIDE_PARITY);
    }
    if (needs_winding(self)) {
        self->winding.meter = seeking.meter;
        self->winding.points = seeking.points;
        self->winding.winding.at = slice.device[WINDING];
        self->winding.distance.at = signs_by_winding(self) ? seeking.distance.at : NULL;
        winding_find(stream, self->winding, count);
    }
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
    .instead_of_body = "grid",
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
