// The routes that tell how the daemon is. They never wait, so they answer when the queue is full or closed.
#include "kernels/base/clock.h"
#include "protocol/mesh/read.h"
#include "server/request/request.h"

static bool health(Request *request, Error *error) {
    return reply_json(&request->reply, 200, json_pack("{ss}", "status", "alive"), error);
}

static bool readiness(Request *request, Error *error) {
    return queue_is_open(request->service->queue, error) &&
           reply_json(&request->reply, 200, json_pack("{ss}", "status", "ready"), error);
}

static json_t *describe_device(const Service *service, size_t index, const QueueCounts *queue) {
    const Device *device = service->devices.devices[index];
    const DeviceInfo *info = device_info(device);
    const CacheCounts cached = cache_counts(service->derived[index]);
    const bool gpu = info->kind == DEVICE_CUDA;
    return json_pack("{ss ss so* s{sI sI sI} sI sI sI sI}", "kind", gpu ? "cuda" : "cpu", "name", info->name,
                     "capability", gpu ? json_sprintf("%d.%d", info->major, info->minor) : NULL, "memory",
                     "total", (json_int_t)info->memory, "limit", (json_int_t)device_memory_limit(device),
                     "used", (json_int_t)device_memory_used(device), "workers",
                     (json_int_t)service->settings->workers, "running", (json_int_t)queue->running_on[index],
                     "cached", (json_int_t)cached.entries, "evictions", (json_int_t)cached.evictions);
}

static json_t *describe_store(const Service *service) {
    const Store *store = &service->store;
    json_t *object = json_pack("{sI sI sI}", "bytes", (json_int_t)files_used(store->index->files), "spooled",
                               (json_int_t)files_spooled(store->index->files), "quota",
                               (json_int_t)service->settings->store_quota);
    for (Collection collection = 0; collection < COLLECTION_COUNT; collection++) {
        json_object_set_new(object, COLLECTION_NAMES[collection],
                            json_integer((json_int_t)store->index->counts[collection]));
    }
    const FilesSurvey survey = files_last_survey(store->index->files);
    json_object_update_new(
        object, json_pack("{s{sI sI sb} s{sI sI}}", "disk", "total", (json_int_t)survey.disk_bytes, "free",
                          (json_int_t)survey.free_bytes, "full", survey.full, "set_aside", "files",
                          (json_int_t)survey.set_aside_files, "bytes", (json_int_t)survey.set_aside_bytes));
    return object;
}

static json_t *describe_cache(const Service *service) {
    const PictureCounts counts = picture_cache_counts(service->pictures);
    return json_pack("{sI sI sI sI sI sI}", "pictures", (json_int_t)counts.pictures, "bytes",
                     (json_int_t)counts.bytes, "limit", (json_int_t)counts.limit, "hits",
                     (json_int_t)counts.hits, "misses", (json_int_t)counts.misses, "evictions",
                     (json_int_t)counts.evictions);
}

static json_t *describe_limits(const Settings *settings) {
    json_t *limits = json_object();
    for (const Setting *setting = SETTINGS; setting->name; setting++) {
        char name[64];
        snprintf(name, sizeof name, "%s", setting->name);
        for (char *dash; (dash = strchr(name, '-'));) {
            *dash = '_';
        }
        if (setting->is_limit) {
            json_object_set_new(limits, name, json_integer((json_int_t)setting_number(settings, setting)));
        }
    }
    return limits;
}

static bool status(Request *request, Error *error) {
    const Service *service = request->service;
    const QueueCounts queue = queue_counts(service->queue);
    json_t *devices = json_array();
    for (size_t device = 0; device < service->devices.count; device++) {
        json_array_append_new(devices, describe_device(service, device, &queue));
    }
    return reply_json(
        &request->reply, 200,
        json_pack("{ss si sf sb so s{sI sI sI sI sI} s{sI sI} sI so so so so so*}", "version", FACETD_VERSION,
                  "reader", MESH_READER_VERSION, "uptime", floor((clock_now() - service->started) * 8) / 8,
                  "ready", queue.open, "devices", devices, "queue", "waiting", (json_int_t)queue.waiting,
                  "running", (json_int_t)queue.running, "capacity", (json_int_t)queue.capacity, "ended",
                  (json_int_t)queue.ended, "async", (json_int_t)service->store.index->pending, "memory",
                  "limit", (json_int_t)heap_limit(service->heap), "used",
                  (json_int_t)heap_used(service->heap), "sessions",
                  (json_int_t)sessions_count(service->sessions), "segments",
                  segments_describe(service->segments), "picture_cache", describe_cache(service), "store",
                  describe_store(service), "limits", describe_limits(service->settings), "fleet",
                  service->fleet ? fleet_describe(service->fleet) : NULL),
        error);
}

static const Route ROUTES[] = {
    {"GET", "/healthz", ROLE_ANYONE, "health", "Whether the daemon is alive", .handle = health,
     .statuses = {200}, .schema = "Health"},
    {"GET", "/readyz", ROLE_ANYONE, "readiness", "Whether it can run jobs",
     "503 while it stops, and from the moment that a device is lost.", .handle = readiness, .statuses = {200},
     .schema = "Health"},
    {"GET", "/v1/status", ROLE_READ, "status", "The devices, the queue, the store and the limits",
     .handle = status, .statuses = {200}, .schema = "Status"},
    {0},
};
REGISTER_ROUTES(ROUTES);
