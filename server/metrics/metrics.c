#include "server/metrics/metrics.h"

#include "kernels/base/clock.h"

const double BUCKET_BOUNDS[BUCKET_COUNT] = {0.0001, 0.00025, 0.0005, 0.001, 0.0025,  0.005,
                                            0.01,   0.025,   0.05,   0.1,   0.25,    1,
                                            2.5,    10,      60,     600,   INFINITY};

Metrics *metrics_create(const Router *router, Pool *pool, Error *error) {
    Metrics *metrics =
        pool_zeroed(pool, 1, sizeof *metrics + (router->count + 1) * sizeof(RouteMetrics), error);
    if (metrics) {
        metrics->router = router;
        metrics->started = clock_calendar();
    }
    return metrics;
}

static void observe(Histogram *histogram, double seconds) {
    size_t bucket = 0;
    while (seconds > BUCKET_BOUNDS[bucket]) {
        bucket++;
    }
    histogram->counts[bucket]++;
    histogram->nanoseconds += (uint64_t)(max_f64(seconds, 0) * 1e9);
}

void metrics_note_reply(Metrics *metrics, const Route *route, unsigned status, double seconds,
                        uint64_t bytes_in, uint64_t bytes_out) {
    const Router *router = metrics->router;
    RouteMetrics *own = &metrics->routes[route ? (size_t)(route - router->routes) : router->count];
    own->replies[min_u32(status - LOWEST_STATUS, STATUS_COUNT - 1)]++;
    observe(&own->duration, seconds);
    metrics->bytes_in += bytes_in;
    metrics->bytes_out += bytes_out;
}

void metrics_note_job(Metrics *metrics, const Request *request) {
    size_t first = 0;
    while (metrics->router->routes[first].form != request->route->form) {
        first++;
    }
    RouteMetrics *own = &metrics->routes[first];
    own->outcomes[request->task.error.code]++;
    if (request->device != ANY_DEVICE) {
        const Timing *timing = &request->timing;
        const double seconds[STAGE_COUNT] = {timing->queue, timing->decode, timing->compute, timing->encode};
        for (size_t stage = 0; stage < STAGE_COUNT; stage++) {
            observe(&own->stages[stage], seconds[stage]);
        }
    }
}

void metrics_note_error(Metrics *metrics, ErrorCode code) {
    metrics->errors[code]++;
}
