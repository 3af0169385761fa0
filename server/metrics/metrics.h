// Counters that any thread adds to without a lock. exposition.c serves them, beside the service's gauges.
#pragma once

#include "server/request/request.h"

enum { BUCKET_COUNT = 17, STAGE_COUNT = 4, LOWEST_STATUS = 100, STATUS_COUNT = 500 };

// The upper bounds, in seconds. The last is infinite.
extern const double BUCKET_BOUNDS[BUCKET_COUNT];

typedef struct Histogram {
    _Atomic uint64_t counts[BUCKET_COUNT]; // not cumulative
    _Atomic uint64_t nanoseconds;
} Histogram;

typedef struct RouteMetrics {
    _Atomic uint64_t replies[STATUS_COUNT];
    Histogram duration;
    // Of a kind of job, at the first of its routes.
    _Atomic uint64_t outcomes[ERROR_CODE_COUNT];
    Histogram stages[STAGE_COUNT]; // in the order of Timing
} RouteMetrics;

typedef struct ConnectionCounts {
    _Atomic uint64_t open, timed_out, displaced;
} ConnectionCounts;

struct Metrics {
    const Router *router;
    double started; // by clock_calendar
    ConnectionCounts connections;
    _Atomic uint64_t errors[ERROR_CODE_COUNT];
    _Atomic uint64_t bytes_in, bytes_out;
    RouteMetrics routes[]; // by the router's, and one more for requests that have none
};

Metrics *metrics_create(const Router *router, Pool *pool, Error *error);

// `route` may be NULL.
void metrics_note_reply(Metrics *metrics, const Route *route, unsigned status, double seconds,
                        uint64_t bytes_in, uint64_t bytes_out);

// Once it has ended, however it did.
void metrics_note_job(Metrics *metrics, const Request *request);
void metrics_note_error(Metrics *metrics, ErrorCode code);
