// histogram: how many of an array's values lie in each of some equal bins.
#include "kernels/histogram/histogram.h"
#include "server/jobs/columns.h"

enum { MOST_BINS = 1 << 20 };

typedef struct HistogramJob {
    DeviceArray array;
    int64_t bins;
    double range[2];
    Histogram work;
} HistogramJob;

static const Param PARAMS[] = {
    {PARAM(HistogramJob, array, DEVICE_ARRAY), .element = AS_GIVEN, .any_values = true, .streamed = true,
     .required = true, .help = "Of any shape and type. All its channels are counted together."},
    {PARAM(HistogramJob, bins, INTEGER), .range = {1, MOST_BINS}, .fallback = "256",
     .help = "How many, all of one width."},
    {PARAM(HistogramJob, range, NUMBERS),
     .help = "[low, high] of the bins. Values outside it and NaN are not counted. By default it runs from "
             "the lowest value to the highest, which must be finite."},
    {0},
};

static const Field FIELDS[] = {
    {"counts", DTYPE_INT64, "B", .help = "A bin holds its lower edge, and the last bin its upper edge too."},
    {"edges", DTYPE_FLOAT64, "E", .help = "One more than there are bins."},
    {0},
};

static Array counts_of(const Histogram *work) {
    return (Array){DTYPE_INT64, 1, {work->bins}, .data = work->counts};
}

static Array edges_of(const Histogram *work) {
    return (Array){DTYPE_FLOAT64, 1, {work->bins + 1}, .data = work->edges};
}

static bool decode(Job *job, Error *error) {
    HistogramJob *self = job->state;
    Histogram *work = &self->work;
    *work = (Histogram){
        .array = &self->array, .bins = (uint32_t)self->bins, .range = {self->range[0], self->range[1]}};
    job->device_estimate = histogram_estimate(work);
    return histogram_prepare(work, job->pool, error) && job_declare(job, "counts", counts_of(work), error) &&
           job_declare(job, "edges", edges_of(work), error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    Histogram *work = &((HistogramJob *)job->state)->work;
    if (!histogram_advance(work, stream, &job->arena, job->pool, error)) {
        return STEP_FAILED;
    }
    job->progress = histogram_progress(work);
    if (!work->done) {
        return STEP_AGAIN;
    }
    return job_give(job, stream, "counts", device_array_of(counts_of(work)), error) &&
           job_give(job, stream, "edges", device_array_of(edges_of(work)), error);
}

static const JobKind HISTOGRAM = {
    .route = "histogram",
    .summary = "Count an array's values in equal bins",
    .description = "The counts and the edges are exactly those of numpy.histogram.",
    .state_size = sizeof(HistogramJob),
    .params = PARAMS,
    .body = "array",
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .decode = decode,
    .step = step,
};
REGISTER_JOB_KIND(HISTOGRAM);
