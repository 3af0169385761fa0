// POST /v1/collide: which instances meet, how deeply, or how far apart they are, in one pose or in many.
#include "kernels/collide/collide.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/jobs/bit_masks.h"
#include "server/jobs/columns.h"
#include "server/jobs/top_level.h"
#include "server/jobs/variants.h"

typedef struct CollideJob {
    int mode;
    double clearance, precision;
    Array groups, masks, ignore;
    bool solid, overlap;

    uint32_t columns; // a bit for each that is wanted
    bool started;
    ContactSearch search;
    size_t count; // of the pairs so far
} CollideJob;

static const Param PARAMS[] = {
    {PARAM(CollideJob, mode, CHOICE), .choices = (const char *const[]){"pairs", "any", "distance", NULL},
     .fallback = "\"pairs\"",
     .help = "List the pairs that collide, say for each pose whether any does, or give each pose's least "
             "distance."},
    {PARAM(CollideJob, clearance, NUMBER), .range = {0, LARGEST_COORDINATE}, .fallback = "0",
     .help = "Surfaces this near, or nearer, count as meeting."},
    {PARAM(CollideJob, groups, ARRAY), .shape = "N", .element = AS_GIVEN,
     .help =
         "32 bits for each instance, by default all set. Two instances are compared only if the groups of "
         "each meet the mask of the other."},
    {PARAM(CollideJob, masks, ARRAY), .shape = "N", .element = AS_GIVEN,
     .help = "32 bits for each instance, by default all set: the groups that it is compared with."},
    {PARAM(CollideJob, ignore, ARRAY), .shape = "K,2", .element = AS_INT32,
     .help = "Pairs of instances that are not compared, in any order."},
    {PARAM(CollideJob, solid, BOOL), .fallback = "false",
     .help = "A body that is inside another collides with it."},
    {PARAM(CollideJob, overlap, BOOL), .fallback = "false", .help = "Give each pair's `depth`."},
    {PARAM(CollideJob, precision, NUMBER), .positive = true,
     .help = "The most that a depth may be too small. By default, a thousandth of the smaller body's size."},
    {0},
};

enum { COUNT, PAIRS, TRIANGLES, POINT, POSE, DEPTH, HIT, DISTANCE, POINTS, WARNING };

static const Field FIELDS[] = {
    [COUNT] = {"count", DTYPE_INT32, "", .help = "How many pairs of instances collide, in all the poses."},
    [PAIRS] = {"pairs", DTYPE_INT32, "M,2", .width = 2,
               .help = "Their numbers, the smaller first, in ascending order. In mode distance, each pose's "
                       "nearest pair, or -1 if it has none."},
    [TRIANGLES] = {"triangles", DTYPE_INT32, "M,2", .width = 2,
                   .help = "A triangle of each instance: the lowest two numbers that collide, or -1 if one "
                           "body is inside the other."},
    [POINT] = {"point", DTYPE_FLOAT64, "M,3", .width = 3,
               .help = "Where those triangles meet, or midway between their nearest points, or a vertex of "
                       "the inner body."},
    [POSE] = {"pose", DTYPE_INT32, "M", .help = "In a batch, the pose in which the pair collides."},
    [DEPTH] = {"depth", DTYPE_FLOAT64, "M",
               .help = "With overlap, the diameter of the largest ball inside both: 0 if they only touch."},
    [HIT] = {"hit", DTYPE_BOOL, "B", .help = "In mode any, whether a pair collides in the pose."},
    [DISTANCE] =
        {"distance", DTYPE_FLOAT64, "B",
         .help =
             "In mode distance, the least between two instances: 0 in collision, and infinite with no pair."},
    [POINTS] = {"points", DTYPE_FLOAT64, "B,2,3",
                .help = "In mode distance, the nearest point of each of the pair."},
    [WARNING] = {"warning", .shape = "", .is_text = true,
                 .help = "With solid or overlap, present if some instances are not closed."},
    {0},
};

// ---- Decoding.

static int compare_pairs(const void *a, const void *b) {
    const Pair first = *(const Pair *)a, second = *(const Pair *)b;
    return pair_precedes(second, first) - pair_precedes(first, second);
}

static bool read_ignored(Job *job, const Array *ignore, ContactQuery *query, Error *error) {
    if (!ignore->data) {
        return true;
    }
    const uint32_t count = (uint32_t)ignore->shape[0], instances = job->geometry.instance_count;
    Pair *pairs = pool_alloc(job->pool, count, sizeof *pairs, error);
    if (!pairs) {
        return false;
    }
    for (uint32_t row = 0; row < count; row++) {
        const int32_t *given = (const int32_t *)ignore->data + 2 * (size_t)row;
        pairs[row] = (Pair){min_i32(given[0], given[1]), max_i32(given[0], given[1])};
        if (pairs[row].first < 0 || (uint32_t)pairs[row].second >= instances) {
            return FAIL(error, ERROR_INVALID, "ignore: row %u is [%d, %d], but there are %u instances", row,
                        given[0], given[1], instances);
        }
    }
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    query->ignored = pairs;
    query->ignored_count = count;
    return true;
}

static bool check(const Job *job, Error *error) {
    const CollideJob *self = job->state;
    if (self->overlap && self->mode != CONTACT_PAIRS) {
        return FAIL(error, ERROR_INVALID, "overlap: goes with mode pairs");
    }
    if (!self->overlap && !isnan(self->precision)) {
        return FAIL(error, ERROR_INVALID, "precision: goes with overlap=true");
    }
    if (self->mode == CONTACT_DISTANCE) {
        return self->clearance == 0
                   ? result_only(&job->result, "distance,pairs,points", "in mode distance", error)
                   : FAIL(error, ERROR_INVALID,
                          "clearance: goes with mode pairs or any; compare the distance instead");
    }
    return self->mode == CONTACT_ANY ? result_only(&job->result, "hit", "in mode any", error)
           : self->overlap
               ? result_only(&job->result, "pairs,triangles,point,pose,depth", "in mode pairs", error)
               : result_only(&job->result, "pairs,triangles,point,pose", "in mode pairs without overlap",
                             error);
}

static bool choose_columns(Job *job, size_t poses, Error *error) {
    CollideJob *self = job->state;
    if (self->mode == CONTACT_PAIRS) {
        const bool has_poses = job->batch.data || job->result.asked >> POSE & 1;
        self->columns =
            columns_wanted(job, 1U << PAIRS | 1U << TRIANGLES | 1U << POINT | (uint32_t)has_poses << POSE |
                                    (uint32_t)self->overlap << DEPTH);
        return true;
    }
    self->columns = columns_wanted(
        job, self->mode == CONTACT_ANY ? 1U << HIT : 1U << PAIRS | 1U << DISTANCE | 1U << POINTS);
    return self->mode == CONTACT_ANY
               ? job_declare(job, "hit", ARRAY_LAYOUT(DTYPE_BOOL, poses), error)
               : job_declare(job, "pairs", ARRAY_LAYOUT(DTYPE_INT32, poses, 2), error) &&
                     job_declare(job, "distance", ARRAY_LAYOUT(DTYPE_FLOAT64, poses), error) &&
                     job_declare(job, "points", ARRAY_LAYOUT(DTYPE_FLOAT64, poses, 2, 3), error);
}

static bool decode(Job *job, Error *error) {
    CollideJob *self = job->state;
    const uint32_t count = job->geometry.instance_count;
    const uint32_t poses = job->batch.data ? (uint32_t)job->batch.shape[0] : 1;
    if (!check(job, error) || !choose_columns(job, poses, error) ||
        !column_read_bits(&self->groups, "groups", count, "instances", job->pool, error) ||
        !column_read_bits(&self->masks, "masks", count, "instances", job->pool, error)) {
        return false;
    }
    ContactQuery query = {.mode = (ContactMode)self->mode,
                          .clearance = self->clearance,
                          .wants_points = self->columns & (1U << TRIANGLES | 1U << POINT | 1U << POINTS),
                          .wants_depths = self->columns >> DEPTH & 1,
                          .precision = isnan(self->precision) ? 0 : self->precision,
                          .poses = job->batch.data,
                          .pose_count = poses,
                          .groups = self->groups.data,
                          .masks = self->masks.data};
    if (!read_ignored(job, &self->ignore, &query, error) ||
        !contact_search_prepare(&self->search, &job->geometry, query, job->pool, error)) {
        return false;
    }
    job->device_estimate = top_level_estimate(&job->geometry) + contact_search_estimate(&self->search);
    return true;
}

// ---- Running.

// It fetches the meshes that are only on the device.
static bool find_anchors(Job *job, Stream *stream, Anchors *anchors, Error *error) {
    Geometry geometry = job->geometry;
    geometry.meshes = pool_copy(job->pool, geometry.meshes, geometry.mesh_count, sizeof(Mesh *), error);
    for (uint32_t at = 0; geometry.meshes && at < geometry.mesh_count; at++) {
        if (!geometry.meshes[at]->positions || !geometry.meshes[at]->triangles) {
            Mesh *copy = pool_copy(job->pool, geometry.meshes[at], 1, sizeof *copy, error);
            const DeviceMesh *mesh = copy ? job_mesh(job, stream, at, error) : NULL;
            if (!mesh || !device_mesh_download(stream, mesh, job->pool, copy, error)) {
                return false;
            }
            geometry.meshes[at] = copy;
        }
    }
    if (!geometry.meshes || !anchors_find(&geometry, job->pool, anchors, error)) {
        return false;
    }
    if (anchors->open_count == 0) {
        return true;
    }
    enum { WARNING_SIZE = 200 };
    char warning[WARNING_SIZE];
    snprintf(warning, sizeof warning,
             "the surface is not closed in %u of the instances, first in instance %u, so what is inside them "
             "may be missed",
             anchors->open_count, anchors->first_open);
    return result_text(&job->result, "warning", warning, error);
}

static bool start(Job *job, Stream *stream, Error *error) {
    CollideJob *self = job->state;
    TopLevel top_level;
    Anchors anchors;
    if (!job_top_level(job, stream, &top_level, error) ||
        ((self->solid || self->overlap) && !find_anchors(job, stream, &anchors, error))) {
        return false;
    }
    contact_search_start(&self->search, stream, &job->arena, &top_level, self->solid ? &anchors : NULL,
                         job->limits);
    self->started = true;
    return true;
}

static bool append_pairs(Job *job, Stream *stream, const Contacts *contacts, Error *error) {
    CollideJob *self = job->state;
    const uint32_t count = contacts->count;
    self->count += count;
    if (self->columns && self->count > job->limits->max_pairs) {
        return FAIL(error, ERROR_WORK_LIMIT, "more than %" PRIu64 " pairs collide (max-pairs)",
                    job->limits->max_pairs);
    }
    if (!columns_reserve(job, self->columns, self->count, error)) {
        return false;
    }
    const void *sources[] = {[PAIRS] = contacts->instances.at,
                             [TRIANGLES] = contacts->triangles.at,
                             [POINT] = contacts->points.at,
                             [POSE] = contacts->poses.at,
                             [DEPTH] = contacts->depths.at};
    const ColumnSlice slice = columns_slice(job, stream, count);
    for (uint32_t field = PAIRS; field <= DEPTH; field++) {
        const size_t row_bytes = max_u32(FIELDS[field].width, 1) * dtype_size(FIELDS[field].dtype);
        stream_copy(stream, slice.device[field], sources[field], slice.device[field] ? count * row_bytes : 0);
    }
    job_renumber_triangles(job, stream, slice.device[TRIANGLES], 2 * (size_t)count);
    columns_append(job, stream, &slice);
    return !self->search.is_done || (result_number(&job->result, "count", (double)self->count, error) &&
                                     columns_declare(job, self->columns, 1, &self->count, error));
}

static Step step(Job *job, Stream *stream, Error *error) {
    CollideJob *self = job->state;
    const Contacts *contacts = &self->search.contacts;
    if ((!self->started && !start(job, stream, error)) ||
        !contact_search_advance(&self->search, stream, error)) {
        return STEP_FAILED;
    }
    job->progress = max_f64(job->progress, contact_search_progress(&self->search));
    if (self->search.is_ready && self->mode != CONTACT_PAIRS) {
        job_append(job, stream, "hit", contacts->hits.at, contacts->count);
        job_append(job, stream, "pairs", contacts->instances.at, 2 * (size_t)contacts->count);
        job_append(job, stream, "distance", contacts->distances.at, contacts->count);
        job_append(job, stream, "points", contacts->points.at, 6 * (size_t)contacts->count);
    } else if (self->search.is_ready && !append_pairs(job, stream, contacts, error)) {
        return STEP_FAILED;
    }
    return self->search.is_done ? STEP_DONE : STEP_AGAIN;
}

static const JobKind COLLIDE = {
    .route = "collide",
    .summary = "Find the instances that meet, or how far apart they are",
    .description =
        "The pairs of instances whose surfaces cross, touch or come within a clearance, triangle "
        "against triangle. For the parts of one mesh, give split=parts. For a batch of poses, give "
        "transforms as B x N x 4 x 4.",
    .state_size = sizeof(CollideJob),
    .params = PARAMS,
    .geometry = GEOMETRY_REQUIRED,
    .takes_batch = true,
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .check = check,
    .decode = decode,
    .step = step,
};
REGISTER_JOB_KIND(COLLIDE);
