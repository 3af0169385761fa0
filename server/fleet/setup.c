// The streams, and their tie to the shared directory. Files that the ledger does not name are removed, so a
// ledger must never be taken for that of another directory: each bears the other's mark.
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/fleet/state.h"
#include "server/queue/task.h"

// The ledger's description is "facetd format <FORMAT> for directory <mark>".
static const char DESCRIPTION[] = "facetd format 1 for directory ";

static bool directory_failure(const Fleet *fleet, Error *error) {
    return FAIL(error, ERROR_NOT_READY, "cannot use the shared directory %.300s: %s",
                fleet->settings->shared_dir, strerror(errno));
}

// Of nodes that start together, the first to link its mark wins.
static bool make_mark(const Fleet *fleet, int directory, Error *error) {
    const int file = openat(directory, fleet->node.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0664);
    const bool ok = (file >= 0 && write(file, fleet->node.text, RANDOM_NAME_LENGTH) == RANDOM_NAME_LENGTH &&
                     fsync(file) == 0 && (mkdirat(directory, "files", 0770) == 0 || errno == EEXIST) &&
                     (linkat(directory, fleet->node.text, directory, "mark", 0) == 0 || errno == EEXIST) &&
                     fsync(directory) == 0) ||
                    directory_failure(fleet, error);
    if (file >= 0) {
        close(file);
        unlinkat(directory, fleet->node.text, 0);
    }
    return ok;
}

static bool read_mark(const Fleet *fleet, bool may_make, Digest *mark, Error *error) {
    const int directory = open(fleet->settings->shared_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) {
        return directory_failure(fleet, error);
    }
    bool ok = !may_make || make_mark(fleet, directory, error);
    const int file = ok ? openat(directory, "mark", O_RDONLY | O_CLOEXEC) : -1;
    *mark = (Digest){0};
    ok = ok &&
         ((file >= 0 && read(file, mark->text, RANDOM_NAME_LENGTH) > 0) ||
          FAIL(error, ERROR_NOT_READY,
               "%.300s lacks the fleet's file \"mark\": it is not mounted, or is not the fleet's shared-dir",
               fleet->settings->shared_dir));
    if (file >= 0) {
        close(file);
    }
    close(directory);
    return ok;
}

// Three copies, or one where NATS is a single server. It takes the reference to `config`.
static bool create_stream(Fleet *fleet, const char *name, json_t *config, Pool *pool, Error *error) {
    BusAnswer answer = {.refusal = JETSTREAM_NOT_CLUSTERED};
    bool ok = false;
    for (int replicas = 3; replicas > 0 && answer.refusal == JETSTREAM_NOT_CLUSTERED; replicas -= 2) {
        json_object_update_new(
            config, json_pack("{ss ss si}", "name", name, "storage", "file", "num_replicas", replicas));
        ok = bus_call(fleet->bus, "STREAM.CREATE", name, json_incref(config), pool, &answer, error);
    }
    json_decref(config);
    return ok;
}

static bool create_ledger(Fleet *fleet, Pool *pool, Error *error) {
    Digest mark;
    bool none = false;
    if (!read_mark(fleet, true, &mark, error) || !files_are_none(fleet->index.files, &none, error)) {
        return false;
    }
    if (!none) {
        return FAIL(error, ERROR_CONFLICT,
                    "the shared directory has files, but NATS has no stream %s; restore it, or start with an "
                    "empty directory",
                    fleet->ledger_stream.text);
    }
    return create_stream(fleet, fleet->ledger_stream.text,
                         json_pack("{s[s+] ss+ si}", "subjects", fleet->settings->fleet, ".ledger.>",
                                   "description", DESCRIPTION, mark.text, "max_msgs_per_subject", 1),
                         pool, error);
}

static bool check_ledger(const Fleet *fleet, const json_t *info, Error *error) {
    const char *description =
        json_string_value(json_object_get(json_object_get(info, "config"), "description"));
    Digest mark;
    if (!description || !bytes_start_with(bytes_of_text(description), DESCRIPTION)) {
        return FAIL(error, ERROR_UNSUPPORTED, "the stream %s is a newer facetd's, or not facetd's",
                    fleet->ledger_stream.text);
    }
    return read_mark(fleet, false, &mark, error) &&
           (strcmp(description + strlen(DESCRIPTION), mark.text) == 0 ||
            FAIL(error, ERROR_CONFLICT, "%.300s is the shared directory of another fleet",
                 fleet->settings->shared_dir));
}

// A consumer for each priority. A job comes again, without limit, when its lease has not been renewed.
static bool ensure_consumer(Fleet *fleet, int priority, Pool *pool, Error *error) {
    const FleetText name = fleet_text("priority-%d", priority),
                    path = fleet_text("%s.%s", fleet->queue_stream.text, name.text);
    return bus_call(fleet->bus, "CONSUMER.DURABLE.CREATE", path.text,
                    json_pack("{ss s{ss ss ss sI si}}", "stream_name", fleet->queue_stream.text, "config",
                              "durable_name", name.text, "ack_policy", "explicit", "filter_subject",
                              fleet_text("%s.queue.%d", fleet->settings->fleet, priority).text, "ack_wait",
                              (json_int_t)fleet->settings->job_lease * 1000000000, "max_ack_pending", -1),
                    pool, &(BusAnswer){0}, error);
}

static bool ensure_queue(Fleet *fleet, Pool *pool, Error *error) {
    BusAnswer answer;
    bool ok = bus_call(fleet->bus, "STREAM.INFO", fleet->queue_stream.text, NULL, pool, &answer, error) ||
              (answer.refusal == JETSTREAM_NO_STREAM &&
               create_stream(fleet, fleet->queue_stream.text,
                             json_pack("{s[s+] ss}", "subjects", fleet->settings->fleet, ".queue.*",
                                       "retention", "workqueue"),
                             pool, error));
    const json_t *state = json_object_get(answer.body, "state");
    const bool whole = json_integer_value(json_object_get(state, "consumer_count")) >= PRIORITY_COUNT;
    for (int priority = 0; ok && !whole && priority < PRIORITY_COUNT; priority++) {
        ok = ensure_consumer(fleet, priority, pool, error);
    }
    return ok;
}

static bool ensure_streams(Fleet *fleet, Pool *pool, Error *error) {
    BusAnswer answer;
    return (bus_call(fleet->bus, "STREAM.INFO", fleet->ledger_stream.text, NULL, pool, &answer, error)
                ? check_ledger(fleet, answer.body, error)
                : answer.refusal == JETSTREAM_NO_STREAM && create_ledger(fleet, pool, error)) &&
           ensure_queue(fleet, pool, error);
}

bool fleet_join(Fleet *fleet, Error *error) {
    Pool pool = {0};
    const bool ok = ensure_streams(fleet, &pool, error);
    pool_clear(&pool);
    return ok;
}
