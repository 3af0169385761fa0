// GET /metrics, in Prometheus's text format. No label holds users' text, so the series are bounded.
#include <stdarg.h>

#include "protocol/results/problem.h"
#include "server/base/log.h"
#include "server/metrics/metrics.h"
#include "server/runner/form.h"

static const char *const STAGE_NAMES[STAGE_COUNT] = {"queue", "decode", "compute", "encode"};

typedef struct Page {
    Output *output;
    const char *family; // that samples now belong to
} Page;

typedef struct Labels {
    char text[384];
} Labels;

static Labels labels(const char *format, ...) PRINTF_LIKE(1);
static Labels labels(const char *format, ...) {
    Labels made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

static void family(Page *page, const char *type, const char *name, const char *help) {
    char line[384];
    snprintf(line, sizeof line, "# HELP facetd_%s %s\n# TYPE facetd_%s %s\n", name, help, name, type);
    output_text(page->output, line);
    page->family = name;
}

static void sample(const Page *page, const char *suffix, const char *named, double value) {
    char line[512];
    snprintf(line, sizeof line, *named ? "facetd_%s%s{%s} %.15g\n" : "facetd_%s%s%s %.15g\n", page->family,
             suffix, named, value);
    output_text(page->output, line);
}

static void single(Page *page, const char *type, const char *name, double value, const char *help) {
    family(page, type, name, help);
    sample(page, "", "", value);
}

// One that is still empty is left out.
static void histogram(const Page *page, const char *named, const Histogram *observed) {
    uint64_t totals[BUCKET_COUNT], total = 0;
    for (size_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        totals[bucket] = total += observed->counts[bucket];
    }
    if (total == 0) {
        return;
    }
    for (size_t bucket = 0; bucket + 1 < BUCKET_COUNT; bucket++) {
        sample(page, "_bucket", labels("%s,le=\"%g\"", named, BUCKET_BOUNDS[bucket]).text,
               (double)totals[bucket]);
    }
    sample(page, "_bucket", labels("%s,le=\"+Inf\"", named).text, (double)total);
    sample(page, "_sum", named, (double)observed->nanoseconds * 1e-9);
    sample(page, "_count", named, (double)total);
}

// Some codes share a public name, and are added up under it.
static uint64_t count_named(const _Atomic uint64_t counts[ERROR_CODE_COUNT], ErrorCode first) {
    uint64_t sum = 0;
    for (ErrorCode code = first; code < ERROR_CODE_COUNT; code++) {
        sum += strcmp(problem_name(code), problem_name(first)) == 0 ? counts[code] : 0;
    }
    return sum;
}

static bool is_first_of_name(ErrorCode code) {
    return problem_named(problem_name(code)) == code;
}

static Labels route_label(const Router *router, size_t index) {
    return labels("operation=\"%s\"", index < router->count ? router->routes[index].operation : "none");
}

static void write_http(Page *page, const Metrics *metrics) {
    const Router *router = metrics->router;
    family(page, "counter", "http_requests_total", "Requests that were answered.");
    for (size_t route = 0; route <= router->count; route++) {
        for (unsigned status = 0; status < STATUS_COUNT; status++) {
            const uint64_t count = metrics->routes[route].replies[status];
            if (count > 0) {
                sample(
                    page, "",
                    labels("%s,status=\"%u\"", route_label(router, route).text, LOWEST_STATUS + status).text,
                    (double)count);
            }
        }
    }
    family(page, "histogram", "http_request_seconds",
           "From a request's first line to its reply's last byte.");
    for (size_t route = 0; route <= router->count; route++) {
        histogram(page, route_label(router, route).text, &metrics->routes[route].duration);
    }
    single(page, "counter", "http_received_bytes_total", (double)metrics->bytes_in, "Of requests' bodies.");
    single(page, "counter", "http_sent_bytes_total", (double)metrics->bytes_out, "Of replies' bodies.");
    single(page, "gauge", "http_connections", (double)metrics->connections.open, "Open connections.");
    family(page, "counter", "http_connections_closed_total",
           "Idle or slow connections that the daemon closed.");
    sample(page, "", "reason=\"timeout\"", (double)metrics->connections.timed_out);
    sample(page, "", "reason=\"crowded\"", (double)metrics->connections.displaced);
    family(page, "counter", "errors_total", "Failed requests and jobs, by their problem's code.");
    for (ErrorCode code = ERROR_NONE + 1; code < ERROR_CODE_COUNT; code++) {
        if (is_first_of_name(code)) {
            sample(page, "", labels("code=\"%s\"", problem_name(code)).text,
                   (double)count_named(metrics->errors, code));
        }
    }
}

static void write_jobs(Page *page, const Metrics *metrics) {
    const Router *router = metrics->router;
    family(page, "counter", "jobs_total", "Jobs that ended: done, or with their problem's code.");
    for (size_t route = 0; route < router->count; route++) {
        const JobForm *form = router->routes[route].form;
        const RouteMetrics *own = &metrics->routes[route];
        for (ErrorCode code = ERROR_NONE; form && code < ERROR_CODE_COUNT; code++) {
            const uint64_t count = !code                    ? own->outcomes[code]
                                   : is_first_of_name(code) ? count_named(own->outcomes, code)
                                                            : 0;
            if (count > 0) {
                sample(
                    page, "",
                    labels("kind=\"%s\",outcome=\"%s\"", form->name, code ? problem_name(code) : "done").text,
                    (double)count);
            }
        }
    }
    family(page, "histogram", "job_stage_seconds", "What jobs that reached a device spent on each stage.");
    for (size_t route = 0; route < router->count; route++) {
        const JobForm *form = router->routes[route].form;
        for (size_t stage = 0; form && stage < STAGE_COUNT; stage++) {
            histogram(page, labels("kind=\"%s\",stage=\"%s\"", form->name, STAGE_NAMES[stage]).text,
                      &metrics->routes[route].stages[stage]);
        }
    }
}

static void write_devices(Page *page, const Service *service, const QueueCounts *queue) {
    static const char *const FAMILIES[][3] = {
        {"gauge", "device_memory_used_bytes", "Held by jobs, sessions and cached trees."},
        {"gauge", "device_memory_limit_bytes", "The device's budget."},
        {"gauge", "device_busy_workers", "Workers that are running a slice of a job."},
        {"gauge", "device_cached_items", "Trees and other data of stored meshes."},
        {"counter", "device_evictions_total", "Cached items that were dropped to make room."},
    };
    for (size_t row = 0; row < COUNT_OF(FAMILIES); row++) {
        family(page, FAMILIES[row][0], FAMILIES[row][1], FAMILIES[row][2]);
        for (size_t index = 0; index < service->devices.count; index++) {
            const Device *device = service->devices.devices[index];
            const CacheCounts cached = cache_counts(service->derived[index]);
            const uint64_t values[COUNT_OF(FAMILIES)] = {
                device_memory_used(device), device_memory_limit(device), queue->running_on[index],
                cached.entries, cached.evictions};
            sample(page, "", labels("device=\"%zu\"", index).text, (double)values[row]);
        }
    }
    single(page, "gauge", "unusable_gpus", (double)service->devices.unusable_gpus,
           "NVIDIA cards on the bus of a node that fell back to the CPU.");
    family(page, "gauge", "device_info", "What each device is.");
    for (size_t index = 0; index < service->devices.count; index++) {
        const DeviceInfo *info = device_info(service->devices.devices[index]);
        sample(page, "",
               labels("device=\"%zu\",kind=\"%s\",name=\"%.*s\"", index,
                      info->kind == DEVICE_CUDA ? "cuda" : "cpu", (int)strcspn(info->name, "\"\\\n"),
                      info->name)
                   .text,
               1);
    }
}

static void write_service(Page *page, const Service *service, const QueueCounts *queue) {
    const Store *store = &service->store;
    family(page, "gauge", "build_info", "The release.");
    sample(page, "", "version=\"" FACETD_VERSION "\"", 1);
    single(page, "gauge", "start_time_seconds", floor(service->metrics->started),
           "When the process started, since 1970.");
    single(page, "gauge", "ready", queue->open, "Whether it takes jobs.");
    single(page, "gauge", "queue_waiting", (double)queue->waiting,
           "Requests that wait for a thread or a device.");
    single(page, "gauge", "queue_running", (double)queue->running, "Requests that a thread is working on.");
    single(page, "gauge", "queue_capacity", (double)queue->capacity, "The setting max-queue.");
    single(page, "gauge", "queue_longest_slice_seconds", queue->longest_burst,
           "How long the slowest thread has been on its present piece of work.");
    single(page, "gauge", "async_jobs", (double)store->index->pending, "Asynchronous jobs that wait or run.");
    single(page, "gauge", "sessions", (double)sessions_count(service->sessions), "Worlds and canvases.");
    single(page, "gauge", "host_memory_used_bytes", (double)heap_used(service->heap),
           "Held by requests, results and cached meshes.");
    single(page, "gauge", "host_memory_limit_bytes", (double)heap_limit(service->heap),
           "The setting host-memory.");
    single(page, "counter", "host_evictions_total", (double)cache_counts(store->items).evictions,
           "Stored items that were dropped from host memory to make room.");
    single(page, "gauge", "store_used_bytes", (double)files_used(store->index->files),
           "Of the store's files.");
    single(page, "gauge", "store_spooled_bytes", (double)files_spooled(store->index->files),
           "Of long answers that wait on the disk. They count against store-quota.");
    single(page, "gauge", "store_quota_bytes", (double)service->settings->store_quota,
           "The setting store-quota; 0 for none.");
    family(page, "gauge", "store_items", "What is stored.");
    for (Collection collection = 0; collection < COLLECTION_COUNT; collection++) {
        sample(page, "", labels("collection=\"%s\"", COLLECTION_NAMES[collection]).text,
               (double)store->index->counts[collection]);
    }
    single(page, "counter", "log_dropped_lines_total", (double)log_dropped_lines(),
           "Lines lost to a slow reader of the log.");
}

static void write_disk(Page *page, const Service *service) {
    const FilesSurvey survey = files_last_survey(service->store.index->files);
    single(page, "gauge", "store_disk_bytes", (double)survey.disk_bytes,
           "The size of the store's file system.");
    single(page, "gauge", "store_disk_free_bytes", (double)survey.free_bytes,
           "What the daemon may still use of it.");
    single(page, "gauge", "store_disk_full", survey.full,
           "Whether under 1 MiB is free, or the last write found no room.");
    single(page, "gauge", "store_set_aside_files", (double)survey.set_aside_files,
           "Files that the index forgot, and that wait for facetd check-store.");
    single(page, "gauge", "store_set_aside_bytes", (double)survey.set_aside_bytes,
           "The size of those files.");
    single(page, "counter", "fleet_rollbacks_total",
           service->fleet ? (double)fleet_rollbacks(service->fleet) : 0,
           "Times that this node found that the fleet's ledger had gone back.");
}

static void write_picture_cache(Page *page, const Service *service) {
    const PictureCounts counts = picture_cache_counts(service->pictures);
    single(page, "gauge", "picture_cache_items", (double)counts.pictures, "Finished pictures in the cache.");
    single(page, "gauge", "picture_cache_used_bytes", (double)counts.bytes, "Their size.");
    single(page, "gauge", "picture_cache_limit_bytes", (double)counts.limit, "The most that they may take.");
    single(page, "counter", "picture_cache_hits_total", (double)counts.hits, "Requests that it answered.");
    single(page, "counter", "picture_cache_misses_total", (double)counts.misses,
           "Pictures that were drawn because it lacked them.");
    single(page, "counter", "picture_cache_evictions_total", (double)counts.evictions,
           "Pictures that were dropped to make room.");
}

static bool expose(Request *request, Error *error) {
    const Service *service = request->service;
    const QueueCounts queue = queue_counts(service->queue);
    Page page = {&request->reply.body, NULL};
    write_service(&page, service, &queue);
    write_disk(&page, service);
    write_picture_cache(&page, service);
    write_devices(&page, service, &queue);
    write_jobs(&page, service->metrics);
    write_http(&page, service->metrics);
    request->reply.status = 200;
    request->reply.media_type = "text/plain; version=0.0.4; charset=utf-8";
    return output_ok(page.output, error);
}

static const Route ROUTES[] = {
    {"GET", "/metrics", ROLE_READ, "metrics", "Counters and gauges for Prometheus", .handle = expose,
     .statuses = {200}, .media_type = "text/plain"},
    {0},
};
REGISTER_ROUTES(ROUTES);
