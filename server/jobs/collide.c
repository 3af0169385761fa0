#include "kernels/collide/collide.h"

#include "server/jobs/broadphase.h"
#include "server/jobs/top_level.h"
#include "server/jobs/variants.h"

typedef struct CollideJob {
    double clearance;
    bool started;
    ContactSearch search;
} CollideJob;

static bool decode(Job *job, Error *error) {
    CollideJob *self = job->state;
    if (!contact_search_prepare(&self->search, &job->geometry, self->clearance, job->pool, error)) {
        return false;
    }
    job->device_estimate = top_level_estimate(&job->geometry) + contact_search_estimate(&self->search);
    return true;
}

static Step step(Job *job, Stream *stream, Error *error) {
    CollideJob *self = job->state;
    if (!self->started) {
        self->started = true;
        TopLevel top_level;
        if (!job_top_level(job, stream, &top_level, error) ||
            !contact_search_start(&self->search, stream, &job->arena, &top_level, job->limits, error)) {
            return STEP_FAILED;
        }
    }
    if (!contact_search_advance(&self->search, stream, error)) {
        return STEP_FAILED;
    }
    job->progress = contact_search_progress(&self->search);
    if (!self->search.done) {
        return STEP_AGAIN;
    }
    const Contacts contacts = contact_search_take(&self->search, stream);
    job_renumber_triangles(job, stream, contacts.triangles.at, 2 * (size_t)contacts.count);
    return result_number(&job->result, "count", contacts.count, error) &&
           job_answer_pairs(job, stream, "pairs", (PairList){contacts.instances, contacts.count}, error) &&
           job_answer_pairs(job, stream, "triangles", (PairList){contacts.triangles, contacts.count},
                            error) &&
           job_give(job, stream, "point", DEVICE_ARRAY(contacts.points.at, DTYPE_FLOAT64, contacts.count, 3),
                    error);
}

static const Param PARAMS[] = {
    {PARAM(CollideJob, clearance, NUMBER), .range = {0, LARGEST_COORDINATE}, .fallback = "0",
     .help = "Surfaces this near, or nearer, count as meeting."},
    {0},
};

static const Field FIELDS[] = {
    {"count", DTYPE_INT32, "", .help = "How many pairs of instances collide."},
    {"pairs", DTYPE_INT32, "M,2", .help = "Their numbers, the smaller first, in ascending order."},
    {"triangles", DTYPE_INT32, "M,2",
     .help = "A triangle of each instance: the lowest two numbers that collide."},
    {"point", DTYPE_FLOAT64, "M,3",
     .help = "Where those triangles meet, or midway between their nearest points."},
    {0},
};

static const JobKind COLLIDE = {
    .route = "collide",
    .summary = "Find the instances that meet",
    .description = "The pairs of instances whose surfaces cross, touch or come within a clearance, triangle "
                   "against triangle, with one witness each. For the parts of one mesh, give split=parts.",
    .state_size = sizeof(CollideJob),
    .params = PARAMS,
    .geometry = GEOMETRY_REQUIRED,
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .decode = decode,
    .step = step,
};
REGISTER_JOB_KIND(COLLIDE);
