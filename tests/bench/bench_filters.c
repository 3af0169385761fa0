// Filters and histograms, from an array on the device to a result on the device, or to counts on the host.
#include <stdio.h>

#include "kernels/filters/filter.h"
#include "kernels/histogram/histogram.h"
#include "tests/bench/support/harness.h"

// The test arrays are noise of this many levels on broad steps, so every smoothing keeps their mean.
enum { NOISE = 32, STEP = 64 };

typedef struct Workload {
    const char *name;
    DType dtype;
    uint32_t channels; // 0 for a volume
    FilterSpec spec;   // unless it is a histogram
    bool is_histogram;
    double target;
} Workload;

typedef struct Trial {
    DeviceArray array;
    double mean;
    Filter started, filter;
    Histogram prepared, histogram;
} Trial;

static bool make_array(Bench *bench, const Workload *workload, Arena *arena, Trial *trial) {
    const size_t side = bench->quick ? 32 : 256, shrink = bench->quick ? 12 : 1;
    Array array = workload->channels
                      ? ARRAY_LAYOUT(DTYPE_UINT8, 2160 / shrink, 3840 / shrink, workload->channels)
                      : ARRAY_LAYOUT(DTYPE_UINT8, side, side, side);
    const size_t count = array_count(&array), channels = max_u32(workload->channels, 1);
    uint8_t *values = pool_alloc(&bench->pool, count, 1, &bench->error);
    for (size_t at = 0; values && at < count; at++) {
        values[at] = (uint8_t)(random_bits(1, at) % NOISE + at / channels / 16 % 2 * STEP);
        trial->mean += (double)values[at] / (double)count;
    }
    array.data = values;
    if (!values || !array_convert(&array, workload->dtype, &bench->pool, &bench->error)) {
        return false;
    }
    trial->array = device_array_of(array);
    trial->array.values = device_array_whole(bench->stream, arena, &trial->array);
    return stream_ok(bench->stream, &bench->error);
}

static bool filter_whole(Bench *bench, void *context) {
    Trial *trial = context;
    trial->filter = trial->started;
    while (!filter_advance(&trial->filter, bench->stream) || !filter_is_at_last_band(&trial->filter)) {
    }
    return stream_ok(bench->stream, &bench->error);
}

// The mean of the last band. A gradient's is at least that of the steps, whose slope is 4 x STEP at 2 samples
// in 16.
static bool check_band(Bench *bench, const Trial *trial) {
    const Filter *filter = &trial->filter;
    DeviceArray band = DEVICE_ARRAY((void *)filter->results, filter->dtype, filter_band_values(filter));
    if (!device_array_download(bench->stream, &band, &bench->pool, &bench->error)) {
        return false;
    }
    double mean = 0;
    for (size_t at = 0; at < band.shape[0]; at++) {
        mean += array_get(&band.host, at) / (double)band.shape[0];
    }
    return (filter->spec.kind == FILTER_SOBEL ? mean > STEP / 2.0 && mean < 2 * STEP
                                              : fabs(mean - trial->mean) < 1) ||
           FAIL(&bench->error, ERROR_INTERNAL, "the result's mean is %g, and the input's %g", mean,
                trial->mean);
}

static double time_filter(Bench *bench, const Workload *workload, Arena *arena, Trial *trial) {
    FilterSpec spec = workload->spec;
    spec.array = &trial->array;
    spec.is_volume = workload->channels == 0;
    if (!filter_prepare(&trial->started, &spec, &bench->pool, &bench->error)) {
        return -1;
    }
    filter_start(&trial->started, bench->stream, arena);
    const double seconds = bench_time(bench, filter_whole, trial);
    return seconds >= 0 && check_band(bench, trial) ? seconds : -1;
}

static bool count_whole(Bench *bench, void *context) {
    Trial *trial = context;
    Histogram *histogram = &trial->histogram;
    *histogram = trial->prepared;
    memset(histogram->counts, 0, histogram->bins * sizeof *histogram->counts);
    bool ok = true;
    while (ok && !histogram->done) {
        ok = histogram_advance(histogram, bench->stream, stream_scratch(bench->stream), &bench->pool,
                               &bench->error);
    }
    return ok;
}

static double time_histogram(Bench *bench, Trial *trial) {
    trial->prepared = (Histogram){.array = &trial->array, .bins = 256, .range = {0, 256}};
    const double seconds = histogram_prepare(&trial->prepared, &bench->pool, &bench->error)
                               ? bench_time(bench, count_whole, trial)
                               : -1;
    double mean = 0;
    for (uint32_t bin = 0; seconds >= 0 && bin < 256; bin++) {
        mean += (double)(bin * trial->histogram.counts[bin]) / (double)array_count(&trial->array.host);
    }
    return seconds < 0 || fabs(mean - trial->mean) < 1e-6 ||
                   FAIL(&bench->error, ERROR_INTERNAL, "the histogram's mean is %g, not %g", mean,
                        trial->mean)
               ? seconds
               : -1;
}

static bool run_workload(Bench *bench, const Workload *workload) {
    Arena arena = {0};
    Trial trial = {0};
    const double seconds = !make_array(bench, workload, &arena, &trial) ? -1
                           : workload->is_histogram                     ? time_histogram(bench, &trial)
                                                    : time_filter(bench, workload, &arena, &trial);
    if (seconds >= 0) {
        char shape[ARRAY_SHAPE_TEXT_SIZE], note[2 * ARRAY_SHAPE_TEXT_SIZE];
        array_shape_text(&trial.array.host, shape);
        snprintf(note, sizeof note, "%s of %s%s", shape, dtype_name(workload->dtype),
                 workload->is_histogram ? ", with the counts downloaded" : "");
        bench_report(bench, (BenchRow){workload->name, seconds * 1e6, "us", workload->target, .note = note});
    }
    stream_wait(bench->stream, &(Error){0});
    arena_clear(&arena);
    return seconds >= 0;
}

static bool run(Bench *bench) {
    static const Workload WORKLOADS[] = {
        {"Sobel, 3840 x 2160", DTYPE_UINT8, 1, {.kind = FILTER_SOBEL}, .target = 40},
        {"Bilateral 11 x 11, 3840 x 2160 RGBA",
         DTYPE_UINT8,
         4,
         {.kind = FILTER_BILATERAL, .sigma = {2.5, 2.5}, .radius = {5, 5}, .sigma_value = 25},
         .target = 700},
        {"Histogram, 3840 x 2160", DTYPE_UINT8, 1, .is_histogram = true, .target = 20},
        {"Histogram, 256^3 float32", DTYPE_FLOAT32, 0, .is_histogram = true},
        {"Gaussian of sigma 1, 256^3",
         DTYPE_INT16,
         0,
         {.kind = FILTER_GAUSSIAN, .sigma = {1, 1, 1}},
         .target = 0},
        {"Median 3 x 3 x 3, 256^3",
         DTYPE_INT16,
         0,
         {.kind = FILTER_MEDIAN, .radius = {1, 1, 1}},
         .target = 0},
    };
    for (size_t at = 0; at < COUNT_OF(WORKLOADS); at++) {
        if (bench_wants(bench, WORKLOADS[at].name) && !run_workload(bench, &WORKLOADS[at])) {
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
