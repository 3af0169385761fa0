#include "server/service/service.h"

#include <malloc.h>
#include <stdlib.h>

#include "kernels/base/clock.h"
#include "server/backlog/backlog.h"
#include "server/base/embed.h"
#include "server/base/log.h"
#include "server/base/spin.h"
#include "server/metrics/metrics.h"
#include "server/routes/table.h"
#include "server/store/embedded.h"

EMBED(pinned_hashes, "server/service/hashes.txt");

enum { TENDINGS_BEFORE_TRIM = 40 };

// How long a job that has been told to stop may take to reach the end of its slice.
static const double STOP_PATIENCE = 20, LOST_DEVICE_PATIENCE = 2;

static void forget_derived(void *context, const CacheKey *key) {
    Service *service = context;
    for (size_t device = 0; device < service->devices.count; device++) {
        cache_forget(service->derived[device], key->text);
    }
}

// A picture is quicker to draw again than a mesh is to load.
static bool reclaim_host_memory(void *context) {
    const Service *service = context;
    return picture_cache_evict(service->pictures) || cache_evict(service->store.items);
}

static void blame(void *context, const char *tag, bool alone) {
    backlog_blame(((Service *)context)->backlog, tag, alone);
}

static void lose_device(void *context, const Error *why) {
    Service *service = context;
    log_line(LOG_LEVEL_ERROR, "a device is lost, so this process must end: %s", why->detail);
    service->lost = true;
    if (service->options.lost) {
        service->options.lost(service->options.context);
    }
}

static bool open_devices(Service *service, Error *error) {
    bool ok = devices_open(&service->devices, service->settings, &service->options.device_options, error);
    const size_t pinned_bytes = min_u64(PINNED_BYTES, service->settings->host_memory / 8) >> 20 << 20;
    void *pinned = NULL;
    for (size_t device = 0; ok && device < service->devices.count; device++) {
        pinned = pinned_bytes ? device_pin(service->devices.devices[device], pinned_bytes, pinned) : NULL;
        service->derived[device] = cache_create(error);
        device_set_reclaimer(service->devices.devices[device], cache_evict, service->derived[device]);
        ok = service->derived[device] != NULL;
    }
    heap_set_region(service->heap, pinned, pinned_bytes);
    return ok;
}

static bool open_store(Service *service, Error *error) {
    Store *store = &service->store;
    *store = (Store){.heap = service->heap, .changed = forget_derived, .context = service};
    if (!store_open(store, error)) {
        return false;
    }
    if (service->settings->nats[0]) {
        service->fleet = fleet_open(service->settings, store, error);
    } else {
        store->index = embedded_open(service->settings, error);
    }
    return store->index != NULL;
}

static void notice_job(void *service, const char *id, int64_t revision, bool ended) {
    backlog_notice_change(((Service *)service)->backlog, id, revision, ended);
}

static void notice_work(void *service) {
    backlog_notice_work(((Service *)service)->backlog);
}

static json_t *describe_node(void *context) {
    const Service *service = context;
    json_t *devices = json_array();
    for (size_t device = 0; device < service->devices.count; device++) {
        json_array_append_new(devices, json_string(device_info(service->devices.devices[device])->name));
    }
    const QueueCounts queue = queue_counts(service->queue);
    return json_pack("{so sb sI sI so}", "devices", devices, "ready", queue.open, "waiting",
                     (json_int_t)queue.waiting, "running", (json_int_t)queue.running, "jobs",
                     backlog_describe(service->backlog));
}

static bool start(Service *service, Error *error) {
    const Settings *settings = service->settings;
    service->heap = heap_create(settings->host_memory, error);
    if (!service->heap || !router_build(&service->router, &service->pool, error) ||
        !open_devices(service, error) || !open_store(service, error)) {
        return false;
    }
    service->spool = files_spool(service->store.index->files, settings->state_dir);
    service->pictures = picture_cache_create(settings->picture_cache, service->heap, error);
    if (!service->pictures) {
        return false;
    }
    heap_set_reclaimer(service->heap, reclaim_host_memory, service);
    service->metrics = metrics_create(&service->router, &service->pool, error);
    service->sessions =
        service->metrics ? sessions_create(settings, &service->devices, service->options.seed, error) : NULL;
    service->segments =
        service->sessions ? segments_create(settings, &service->devices, service->heap, error) : NULL;
    service->backlog = service->segments ? backlog_create(service, error) : NULL;
    const QueueOptions queue = {
        .devices = &service->devices,
        .capacity = settings->max_queue,
        .workers = (unsigned)settings->workers,
        .host_threads = (unsigned)settings->host_threads,
        .spare_threads = (unsigned)settings->spare_threads,
        .hang_timeout = (double)settings->hang_timeout,
        .spins = service->spins,
        .blame = blame,
        .lost = lose_device,
        .context = service,
    };
    service->queue = service->backlog ? queue_start(&queue, error) : NULL;
    return service->queue && backlog_start(service->backlog, error) &&
           (!service->fleet ||
            fleet_start(service->fleet, &(FleetWatcher){notice_job, notice_work, describe_node, service},
                        error));
}

Service *service_open(const ServiceOptions *options, Error *error) {
    Service *service = calloc(1, sizeof *service);
    if (!service) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    service->options = *options;
    service->settings = options->settings;
    const Bytes edition[] = {bytes_of_text(FACETD_VERSION), bytes_of_text(pinned_hashes)};
    service->edition = digest_of_fields(edition, COUNT_OF(edition));
    service->signer = (Signer){service->settings, .lock = PTHREAD_MUTEX_INITIALIZER};
    service->started = clock_now();
    service->spins = device_describe_cpu(0).processors >= FEWEST_CORES_TO_SPIN;
    if (!start(service, error)) {
        if (!service->queue || service_drain(service, 0)) {
            service_close(service);
        }
        return NULL;
    }
    return service;
}

static void trim_when_idle(Service *service) {
    const QueueCounts counts = queue_counts(service->queue);
    const bool idle = counts.running == 0 && counts.submitted == service->submitted_at_last_tending;
    service->submitted_at_last_tending = counts.submitted;
    service->idle_tendings = idle ? service->idle_tendings + 1 : 0;
    if (service->idle_tendings == TENDINGS_BEFORE_TRIM) {
        for (size_t device = 0; device < service->devices.count; device++) {
            device_trim(service->devices.devices[device]);
        }
        heap_trim(service->heap);
        malloc_trim(0);
    }
}

void service_tend(Service *service) {
    Error error;
    if (!store_expire(&service->store, &error) || !backlog_expire(service->backlog, &error)) {
        log_line(LOG_LEVEL_DEBUG, "cannot expire what is due: %s", error.detail);
    }
    sessions_expire(service->sessions);
    segments_reap(service->segments);
    trim_when_idle(service);
}

bool service_drain(Service *service, double seconds) {
    backlog_close(service->backlog);
    queue_close(service->queue);
    for (const double until = clock_now() + seconds;
         !service->lost && clock_now() < until && !queue_wait_empty(service->queue, 0.1);) {
    }
    Error why;
    error_set(&why, ERROR_NOT_READY,
              "the daemon is stopping, and the job did not end in time (drain-timeout)");
    queue_stop(service->queue, &why);
    const bool stopped =
        queue_wait_empty(service->queue, service->lost ? LOST_DEVICE_PATIENCE : STOP_PATIENCE);
    backlog_settle(service->backlog, stopped);
    return stopped;
}

void service_close(Service *service) {
    if (!service) {
        return;
    }
    fleet_stop(service->fleet);
    queue_destroy(service->queue);
    backlog_destroy(service->backlog);
    sessions_destroy(service->sessions);
    segments_destroy(service->segments);
    for (size_t device = 0; device < service->devices.count; device++) {
        cache_destroy(service->derived[device]);
    }
    devices_close(&service->devices);
    store_close(&service->store);
    picture_cache_destroy(service->pictures);
    pool_clear(&service->pool);
    heap_destroy(service->heap);
    free(service);
}
