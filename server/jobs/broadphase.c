#include "server/jobs/broadphase.h"

#include "kernels/broadphase/instances.h"
#include "server/jobs/bit_masks.h"

static bool choose_boxes(Job *job, DeviceArray *boxes, Error *error) {
    if (job->has_geometry == boxes->given) {
        return FAIL(error, ERROR_INVALID, "boxes: give %s `boxes` or geometry (mesh, scene or instances)",
                    boxes->given ? "only one of" : "either");
    }
    if (job->has_geometry) {
        *boxes = device_array_of((Array){.dtype = DTYPE_FLOAT64,
                                         .rank = 2,
                                         .shape = {job->geometry.instance_count, 6},
                                         .data = geometry_instance_boxes(&job->geometry, job->pool, error)});
    }
    return boxes->given;
}

bool box_job_decode(Job *job, Error *error) {
    BoxJob *self = job->state;
    if (!choose_boxes(job, &self->boxes, error)) {
        return false;
    }
    const size_t count = self->boxes.shape[0];
    job->device_estimate = pair_search_estimate((uint32_t)count);
    return column_check_length(&self->ids.host, "ids", count, "boxes", error) &&
           column_read_bits(&self->groups.host, "groups", count, "boxes", job->pool, error) &&
           column_read_bits(&self->masks.host, "masks", count, "boxes", job->pool, error);
}

static BoxSet upload_boxes(const BoxJob *self, Stream *stream) {
    Arena *scratch = stream_scratch(stream);
    void *sides = device_array_whole(stream, scratch, &self->boxes);
    const bool wide = self->boxes.dtype == DTYPE_FLOAT64;
    return (BoxSet){
        .count = (uint32_t)self->boxes.shape[0],
        .narrow = {wide ? NULL : sides},
        .wide = {wide ? sides : NULL},
        .margin = self->margin,
        .ids = {device_array_whole(stream, scratch, &self->ids)},
        .groups = {device_array_whole(stream, scratch, &self->groups)},
        .masks = {device_array_whole(stream, scratch, &self->masks)},
    };
}

Step box_job_search(Job *job, Stream *stream, bool count_only, Error *error) {
    BoxJob *self = job->state;
    if (!self->started) {
        self->started = true;
        if (!column_finish_bits(stream, stream_scratch(stream), &self->groups, "groups", error) ||
            !column_finish_bits(stream, stream_scratch(stream), &self->masks, "masks", error)) {
            return STEP_FAILED;
        }
        const BoxSet boxes = upload_boxes(self, stream);
        if (!pair_search_start(&self->search, stream, &job->arena, &boxes, job->limits, count_only, error)) {
            return STEP_FAILED;
        }
    }
    if (!pair_search_advance(&self->search, stream, error)) {
        return STEP_FAILED;
    }
    job->progress = max_f64(job->progress, pair_search_progress(&self->search));
    return self->search.done ? STEP_DONE : STEP_AGAIN;
}

bool job_answer_pairs(Job *job, Stream *stream, const char *name, PairList list, Error *error) {
    return job_give(job, stream, name, DEVICE_ARRAY(list.pairs.at, DTYPE_INT32, list.count, 2), error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    const PairSearch *search = &((BoxJob *)job->state)->search;
    const bool count_only = !result_wants(&job->result, "pairs");
    const Step searched = box_job_search(job, stream, count_only, error);
    if (searched != STEP_DONE) {
        return searched;
    }
    return result_number(&job->result, "count", (double)search->count, error) &&
           (count_only || job_answer_pairs(job, stream, "pairs",
                                           pair_search_take(search, stream, stream_scratch(stream)), error));
}

static const Param PARAMS[] = {BOX_JOB_PARAMS, {0}};

static const Field FIELDS[] = {
    {"count", DTYPE_INT32, "", .help = "How many pairs overlap."},
    {"pairs", DTYPE_INT32, "M,2", .help = "Their ids, the smaller first, in ascending order."},
    {0},
};

static const JobKind BROADPHASE = {
    .route = "broadphase",
    .summary = "Find the boxes that overlap",
    .description =
        "Every pair of axis-aligned boxes that overlap or touch, exactly, for any mix of sizes. More "
        "than max-pairs is a 422, never a shortened list.",
    .state_size = sizeof(BoxJob),
    .params = PARAMS,
    .body = "boxes",
    .geometry = GEOMETRY_OPTIONAL,
    .takes_points = true,
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .decode = box_job_decode,
    .step = step,
};
REGISTER_JOB_KIND(BROADPHASE);
