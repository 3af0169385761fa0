// A world remembers the pairs of its last step, to tell the next one what has changed.
#include <inttypes.h>
#include <stdio.h>

#include "server/jobs/broadphase.h"

typedef struct World {
    char step[20]; // the last token; empty before the first
    uint32_t box_count;
    PairList pairs;
} World;

typedef struct WorldStep {
    BoxJob boxes;
    const char *since;
} WorldStep;

static json_t *describe(const void *state) {
    const World *world = state;
    return json_pack("{ss sI sI}", "step", world->step, "boxes", (json_int_t)world->box_count, "count",
                     (json_int_t)world->pairs.count);
}

static const SessionKind WORLDS = {
    .collection = "worlds",
    .noun = "world",
    .state_size = sizeof(World),
    .describe = describe,
    .schema = "{\"step\": {\"type\": \"string\", \"description\": \"The token of its last step.\"},"
              " \"boxes\": {\"type\": \"integer\", \"description\": \"How many boxes that step had.\"},"
              " \"count\": {\"type\": \"integer\", \"description\": \"How many pairs it found.\"}}",
};

static bool decode(Job *job, Error *error) {
    const WorldStep *self = job->state;
    World *world = job->draft;
    if (self->since && (!world->step[0] || strcmp(self->since, world->step) != 0)) {
        return FAIL(error, ERROR_CONFLICT, "since: %s; leave `since` out to start afresh",
                    world->step[0] ? "this is not the token of the world's last step, so a reply was missed"
                                   : "there is no such world, as after an expiry, a deletion or a restart");
    }
    // The letter keeps a query string from reading it as a number.
    snprintf(world->step, sizeof world->step, "w%016" PRIx64, job->session_stamp);
    return box_job_decode(job, error);
}

// The search's memory goes at once, to make room for the differences.
static bool take_pairs(Job *job, Stream *stream, Error *error) {
    WorldStep *self = job->state;
    World *world = job->draft;
    world->pairs = pair_search_take(&self->boxes.search, stream, &job->draft_arena);
    world->box_count = (uint32_t)self->boxes.boxes.shape[0];
    const bool ok = stream_wait(stream, error);
    arena_clear(&job->arena);
    return ok;
}

static bool answer_difference(Job *job, Stream *stream, const char *name, PairList list, PairList others,
                              Error *error) {
    return !result_wants(&job->result, name) ||
           job_answer_pairs(job, stream, name, pair_list_difference(stream, list, others), error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    const WorldStep *self = job->state;
    const Step searched = box_job_search(job, stream, false, error);
    if (searched != STEP_DONE) {
        return searched;
    }
    const World *world = job->draft;
    const PairList before = self->since ? world->pairs : (PairList){0};
    if (!take_pairs(job, stream, error)) {
        return STEP_FAILED;
    }
    const PairList now = world->pairs;
    return result_text(&job->result, "step", world->step, error) &&
           result_number(&job->result, "count", now.count, error) &&
           answer_difference(job, stream, "added", now, before, error) &&
           answer_difference(job, stream, "removed", before, now, error) &&
           job_answer_pairs(job, stream, "pairs", now, error);
}

static const Param PARAMS[] = {
    BOX_JOB_PARAMS,
    {PARAM(WorldStep, since, TEXT),
     .help =
         "The `step` of the last reply; any other is a 409. Without it the world starts afresh, and every "
         "pair is added."},
    {0},
};

static const Field FIELDS[] = {
    {"step", .shape = "", .is_text = true, .help = "An opaque token, for the next call's `since`."},
    {"count", DTYPE_INT32, "", .help = "How many pairs overlap now."},
    {"added", DTYPE_INT32, "A,2",
     .help = "The pairs that overlap now and did not before, in ascending order."},
    {"removed", DTYPE_INT32, "R,2", .help = "The pairs that did and no longer do, in ascending order."},
    {"pairs", DTYPE_INT32, "M,2", .on_request = true, .help = "All that overlap now, in ascending order."},
    {0},
};

static const JobKind WORLD_STEP = {
    .route = "worlds/{name}/step",
    .summary = "Find the overlaps that began and ended",
    .description =
        "As broadphase, with all the boxes each time, but answered with the changes since the last "
        "step. Bodies are known by their ids, and may come and go. A call that fails changes nothing.",
    .state_size = sizeof(WorldStep),
    .params = PARAMS,
    .body = "boxes",
    .geometry = GEOMETRY_OPTIONAL,
    .takes_points = true,
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .session = &WORLDS,
    .session_use = SESSION_ANY,
    .replaces_arena = true,
    .decode = decode,
    .step = step,
};
REGISTER_JOB_KIND(WORLD_STEP);
