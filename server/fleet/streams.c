#include "server/fleet/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/queue/task.h"

// The ledger's description is "facetd format <FORMAT> for directory <mark>".
static const char DESCRIPTION[] = "facetd format 1 for directory ";

static bool directory_failure(const Streams *streams, Error *error) {
    return FAIL(error, ERROR_NOT_READY, "cannot use the shared directory %.300s: %s",
                streams->settings->shared_dir, strerror(errno));
}

// Of nodes that start together, the first to link its mark wins.
static bool make_mark(const Streams *streams, int directory, Error *error) {
    const int file = openat(directory, streams->node.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0664);
    const bool ok = (file >= 0 && write(file, streams->node.text, RANDOM_NAME_LENGTH) == RANDOM_NAME_LENGTH &&
                     fsync(file) == 0 && (mkdirat(directory, "files", 0770) == 0 || errno == EEXIST) &&
                     (linkat(directory, streams->node.text, directory, "mark", 0) == 0 || errno == EEXIST) &&
                     fsync(directory) == 0) ||
                    directory_failure(streams, error);
    if (file >= 0) {
        close(file);
        unlinkat(directory, streams->node.text, 0);
    }
    return ok;
}

static bool read_mark(const Streams *streams, bool may_make, Digest *mark, Error *error) {
    const int directory = open(streams->settings->shared_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) {
        return directory_failure(streams, error);
    }
    bool ok = !may_make || make_mark(streams, directory, error);
    const int file = ok ? openat(directory, "mark", O_RDONLY | O_CLOEXEC) : -1;
    *mark = (Digest){0};
    ok = ok &&
         ((file >= 0 && read(file, mark->text, RANDOM_NAME_LENGTH) > 0) ||
          FAIL(error, ERROR_NOT_READY,
               "%.300s lacks the fleet's file \"mark\": it is not mounted, or is not the fleet's shared-dir",
               streams->settings->shared_dir));
    if (file >= 0) {
        close(file);
    }
    close(directory);
    return ok;
}

// Three copies, or one where NATS is a single server. It takes the reference to `config`.
static bool create_stream(const Streams *streams, const char *name, json_t *config, Pool *pool,
                          Error *error) {
    BusAnswer answer = {.refusal = JETSTREAM_NOT_CLUSTERED};
    bool ok = false;
    for (int replicas = 3; replicas > 0 && answer.refusal == JETSTREAM_NOT_CLUSTERED; replicas -= 2) {
        json_object_update_new(
            config, json_pack("{ss ss si}", "name", name, "storage", "file", "num_replicas", replicas));
        ok = bus_call(streams->bus, "STREAM.CREATE", name, json_incref(config), pool, &answer, error);
    }
    json_decref(config);
    return ok;
}

static bool create_ledger(const Streams *streams, Pool *pool, Error *error) {
    Digest mark;
    bool none = false;
    if (!read_mark(streams, true, &mark, error) || !files_are_none(streams->files, &none, error)) {
        return false;
    }
    if (!none) {
        return FAIL(error, ERROR_CONFLICT,
                    "the shared directory has files, but NATS has no stream %s; restore it, or move the "
                    "files to set-aside/ and run `facetd check-store --restore`",
                    streams->ledger.text);
    }
    return create_stream(streams, streams->ledger.text,
                         json_pack("{s[s+] ss+ si}", "subjects", streams->settings->fleet, ".ledger.>",
                                   "description", DESCRIPTION, mark.text, "max_msgs_per_subject", 1),
                         pool, error);
}

static bool check_ledger(const Streams *streams, const json_t *info, Error *error) {
    const char *description =
        json_string_value(json_object_get(json_object_get(info, "config"), "description"));
    Digest mark;
    if (!description || !bytes_start_with(bytes_of_text(description), DESCRIPTION)) {
        return FAIL(error, ERROR_UNSUPPORTED, "the stream %s is a newer facetd's, or not facetd's",
                    streams->ledger.text);
    }
    return read_mark(streams, false, &mark, error) &&
           (strcmp(description + strlen(DESCRIPTION), mark.text) == 0 ||
            FAIL(error, ERROR_CONFLICT, "%.300s is the shared directory of another fleet",
                 streams->settings->shared_dir));
}

// A consumer for each priority. A job comes again, without limit, when its lease has not been renewed.
static bool ensure_consumer(const Streams *streams, int priority, Pool *pool, Error *error) {
    const FleetText name = fleet_text("priority-%d", priority),
                    path = fleet_text("%s.%s", streams->queue.text, name.text);
    return bus_call(streams->bus, "CONSUMER.DURABLE.CREATE", path.text,
                    json_pack("{ss s{ss ss ss sI si}}", "stream_name", streams->queue.text, "config",
                              "durable_name", name.text, "ack_policy", "explicit", "filter_subject",
                              fleet_text("%s.queue.%d", streams->settings->fleet, priority).text, "ack_wait",
                              (json_int_t)streams->settings->job_lease * 1000000000, "max_ack_pending", -1),
                    pool, &(BusAnswer){0}, error);
}

static bool ensure_queue(const Streams *streams, Pool *pool, Error *error) {
    BusAnswer answer;
    bool ok = bus_call(streams->bus, "STREAM.INFO", streams->queue.text, NULL, pool, &answer, error) ||
              (answer.refusal == JETSTREAM_NO_STREAM &&
               create_stream(streams, streams->queue.text,
                             json_pack("{s[s+] ss}", "subjects", streams->settings->fleet, ".queue.*",
                                       "retention", "workqueue"),
                             pool, error));
    const json_t *state = json_object_get(answer.body, "state");
    const bool whole = json_integer_value(json_object_get(state, "consumer_count")) >= PRIORITY_COUNT;
    for (int priority = 0; ok && !whole && priority < PRIORITY_COUNT; priority++) {
        ok = ensure_consumer(streams, priority, pool, error);
    }
    return ok;
}

static bool ensure_streams(const Streams *streams, Pool *pool, Error *error) {
    BusAnswer answer;
    return (bus_call(streams->bus, "STREAM.INFO", streams->ledger.text, NULL, pool, &answer, error)
                ? check_ledger(streams, answer.body, error)
                : answer.refusal == JETSTREAM_NO_STREAM && create_ledger(streams, pool, error)) &&
           ensure_queue(streams, pool, error);
}

bool streams_ensure(const Streams *streams, Error *error) {
    Pool pool = {0};
    const bool ok = ensure_streams(streams, &pool, error);
    pool_clear(&pool);
    return ok;
}
