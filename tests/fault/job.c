// POST /v1/fault: a job that takes as long and as much as it is told to, may crash the device, and tells
// where and in what company it ran.
#include "server/jobs/job.h"

#include <stdatomic.h>
#include <unistd.h>

#include "server/runner/run.h"
#include "tests/fault/list.h"

typedef struct FaultJob {
    int64_t slices, bytes, claim;
    double seconds, host_seconds;
    bool crash;
    DeviceArray after;

    int64_t slices_done;
    int company;
    bool present;
} FaultJob;

static const Param PARAMS[] = {
    {PARAM(FaultJob, slices, INTEGER), .fallback = "1", .help = "How many."},
    {PARAM(FaultJob, seconds, NUMBER), .range = {0, 30}, .fallback = "0", .help = "Of each slice's kernel."},
    {PARAM(FaultJob, host_seconds, NUMBER), .range = {0, 30}, .fallback = "0", .help = "Of its decoding."},
    {PARAM(FaultJob, bytes, INTEGER), .fallback = "0", .help = "Device memory that it holds throughout."},
    {PARAM(FaultJob, claim, INTEGER), .fallback = "0", .help = "Device memory that it says it will hold."},
    {PARAM(FaultJob, crash, BOOL), .help = "Whether its last slice causes a sticky error."},
    {PARAM(FaultJob, after, DEVICE_ARRAY), .range = {0, 1e9}, .help = "Checked, and otherwise ignored."},
    {0},
};

static const Field FIELDS[] = {
    {"device", DTYPE_INT32, "", .help = "That it ran on."},
    {"company", DTYPE_INT32, "", .help = "The most other such jobs that were under way, on any device."},
    {0},
};

static atomic_int under_way;

static void depart(void *state) {
    FaultJob *self = state;
    under_way -= self->present;
    self->present = false;
}

static bool decode(Job *job, Error *error) {
    FaultJob *self = job->state;
    usleep((useconds_t)(self->host_seconds * 1e6));
    job->device_estimate = (size_t)self->claim;
    return pool_defer(job->pool, depart, self, error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    (void)error;
    FaultJob *self = job->state;
    if (self->slices_done == 0) {
        self->present = true;
        under_way++;
        stream_allocate(stream, &job->arena, (size_t)self->bytes, 1);
    }
    launch_dawdle(stream, 1, &(Dawdling){(uint64_t)(self->seconds * 1e9)});
    self->company = max_i32(self->company, under_way - 1);
    job->progress = (double)++self->slices_done / (double)self->slices;
    if (self->slices_done < self->slices) {
        return STEP_AGAIN;
    }
    launch_write_astray(stream, self->crash, &(Straying){{NULL}});
    depart(self);
    return STEP_DONE;
}

static bool encode(Job *job, Error *error) {
    const FaultJob *self = job->state;
    return result_number(&job->result, "device", CONTAINER_OF(job, Link, job)->attempt->request->device,
                         error) &&
           result_number(&job->result, "company", self->company, error);
}

static const JobKind FAULT = {
    .route = "fault",
    .summary = "Misbehave",
    .state_size = sizeof(FaultJob),
    .params = PARAMS,
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .decode = decode,
    .step = step,
    .encode = encode,
};
REGISTER_JOB_KIND(FAULT);
