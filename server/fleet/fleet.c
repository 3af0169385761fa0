// Puts a node's parts together, and runs the thread that joins the fleet, keeps up with it, and says that
// this node is there.
#include "server/fleet/fleet.h"

#include <stdlib.h>
#include <unistd.h>

#include "kernels/base/clock.h"
#include "protocol/text/json.h"
#include "protocol/text/words.h"
#include "server/base/condition.h"
#include "server/base/container.h"
#include "server/base/log.h"
#include "server/fleet/collector.h"
#include "server/fleet/keeper.h"
#include "server/fleet/roster.h"

enum { LONGEST_FLEET_NAME = 32 };

// Seconds. News comes at once; the beat is for what has none, such as a lease that has run out.
static const double BEAT = 0.25, FIRST_JOIN_PATIENCE = 10;

struct Fleet {
    // Each uses only those before it.
    Streams streams;
    Contact contact;
    Roster roster;
    Copy copy;
    Follower follower;
    WorkQueue queue;
    Keeper keeper;
    FleetIndex kept;
    Collector collector;

    FleetWatcher watcher;
    bool started;
    pthread_t thread;
    pthread_mutex_t lock; // guards the rest
    pthread_cond_t news;
    bool nudged, stopping;
};

static void hear(void *context, Bytes message) {
    Fleet *fleet = context;
    if (!roster_hear(&fleet->roster, message)) {
        pthread_mutex_lock(&fleet->lock);
        fleet->nudged = true;
        pthread_cond_signal(&fleet->news);
        pthread_mutex_unlock(&fleet->lock);
    }
}

json_t *fleet_describe(Fleet *fleet) {
    return json_pack("{ss sb sI ss so}", "name", fleet->streams.settings->fleet, "connected",
                     (bool)fleet->contact.up, "rollbacks", (json_int_t)fleet_rollbacks(fleet), "node",
                     fleet->streams.node.text, "nodes", roster_describe(&fleet->roster));
}

double fleet_progress(Fleet *fleet, const char *job_id) {
    return roster_progress(&fleet->roster, job_id);
}

uint64_t fleet_rollbacks(const Fleet *fleet) {
    return fleet->follower.rollbacks;
}

// ---- The thread.

static void announce(Fleet *fleet) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    json_t *node = json_pack("{ss so ss}", "id", fleet->streams.node.text, "host", json_string_lossy(host),
                             "version", FACETD_VERSION);
    json_object_update_new(node, fleet->watcher.describe_node(fleet->watcher.context));
    char *text = json_dumps(node, JSON_COMPACT | JSON_REAL_PRECISION(4));
    if (text) {
        bus_tell(fleet->streams.bus, fleet->streams.news.text, text);
    }
    free(text);
    json_decref(node);
}

// After any trouble the streams are looked at again, since NATS may have come back without them.
static bool keep_up(Fleet *fleet, Error *error) {
    const bool was_up = fleet->contact.up;
    if (!(was_up || streams_ensure(&fleet->streams, error)) || !follower_insist(&fleet->follower, error)) {
        contact_lose(&fleet->contact, error);
        return false;
    }
    if (!was_up) {
        // Others may be back only now, with files that they have yet to name.
        collector_postpone(&fleet->collector);
        fleet->contact.up = true;
        log_line(LOG_LEVEL_INFO, "in touch with the fleet \"%s\" as node %s", fleet->streams.settings->fleet,
                 fleet->streams.node.text);
    }
    return true;
}

static void tell_of_jobs(Fleet *fleet) {
    const FleetWatcher *watcher = &fleet->watcher;
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    const bool ok = copy_changed_jobs(&fleet->copy, &rows, &(Error){0});
    bool any_queued = false;
    for (size_t row = 0; ok && row < rows.count; row++) {
        const char *const *cells = rows_at(&rows, row);
        const int state = words_find(JOB_STATE_NAMES, cells[2], strlen(cells[2]));
        watcher->job_changed(watcher->context, cells[1], cell_integer(cells[0]), state >= JOB_DONE);
        any_queued |= state == JOB_QUEUED;
    }
    if (any_queued) {
        watcher->work_may_wait(watcher->context);
    }
    pool_clear(&pool);
}

// Whether the fleet goes on.
static bool await_news(Fleet *fleet, double until) {
    pthread_mutex_lock(&fleet->lock);
    while (!fleet->nudged && !fleet->stopping && clock_now() < until) {
        condition_wait_until(&fleet->news, &fleet->lock, until);
    }
    fleet->nudged = false;
    const bool going = !fleet->stopping;
    pthread_mutex_unlock(&fleet->lock);
    return going;
}

static void *serve(void *context) {
    Fleet *fleet = context;
    for (double next_beat = 0; await_news(fleet, next_beat);) {
        if (clock_now() >= next_beat) {
            next_beat = clock_now() + BEAT;
            if (work_queue_renew(&fleet->queue) < fleet->kept.index.pending) {
                fleet->watcher.work_may_wait(fleet->watcher.context);
            }
            announce(fleet);
            roster_forget_the_silent(&fleet->roster);
        }
        if (keep_up(fleet, &(Error){0})) {
            tell_of_jobs(fleet);
        }
    }
    return NULL;
}

bool fleet_start(Fleet *fleet, const FleetWatcher *watcher, Error *error) {
    fleet->watcher = *watcher;
    const int failure = pthread_create(&fleet->thread, NULL, serve, fleet);
    fleet->started = !failure;
    return failure ? FAIL(error, ERROR_INTERNAL, "cannot start a thread: %s", strerror(failure))
                   : collector_start(&fleet->collector, error);
}

void fleet_stop(Fleet *fleet) {
    if (!fleet || !fleet->started) {
        return;
    }
    pthread_mutex_lock(&fleet->lock);
    fleet->stopping = true;
    pthread_cond_signal(&fleet->news);
    pthread_mutex_unlock(&fleet->lock);
    collector_stop(&fleet->collector);
    pthread_join(fleet->thread, NULL);
    fleet->started = false;
}

// ---- Opening and closing.

static bool check_settings(const Settings *settings, Error *error) {
    const size_t length =
        strspn(settings->fleet, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    if (length == 0 || length > LONGEST_FLEET_NAME || settings->fleet[length]) {
        return FAIL(error, ERROR_INVALID, "fleet must be 1 to %d letters, digits, - or _",
                    LONGEST_FLEET_NAME);
    }
    return settings->shared_dir[0] ||
           FAIL(error, ERROR_INVALID, "nats needs shared-dir, a directory that all nodes see");
}

static bool join_at_first(Fleet *fleet, Error *error) {
    for (const double until = clock_now() + FIRST_JOIN_PATIENCE; !keep_up(fleet, error); usleep(50000)) {
        if (error->code != ERROR_NOT_READY) {
            return false;
        }
        if (clock_now() > until) {
            log_line(LOG_LEVEL_WARNING, "starting without the fleet, and trying on: %s", error->detail);
            break;
        }
    }
    return true;
}

static void close_fleet(Index *index) {
    Fleet *fleet = CONTAINER_OF(index, Fleet, kept.index);
    bus_close(fleet->streams.bus);
    work_queue_close(&fleet->queue);
    json_decref(fleet->roster.nodes);
    database_close(index->database);
    files_close(index->files);
    free(fleet);
}

static bool open_parts(Fleet *fleet, Error *error) {
    Streams *streams = &fleet->streams;
    const Settings *settings = streams->settings;
    streams->files =
        files_open(settings->shared_dir, (FilesOptions){settings->store_quota, .shared = true}, error);
    fleet->kept.index.files = streams->files;
    streams->bus = streams->files && copy_create(&fleet->copy, error)
                       ? bus_open(settings, streams->news.text, hear, fleet, error)
                       : NULL;
    return streams->bus && join_at_first(fleet, error);
}

Fleet *fleet_open(const Settings *settings, Store *store, Error *error) {
    // The state directory is still where long answers are spooled.
    if (!check_settings(settings, error) || !make_directories(settings->state_dir, error)) {
        return NULL;
    }
    Fleet *fleet = calloc(1, sizeof *fleet);
    if (!fleet) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    *fleet = (Fleet){
        .streams = {.settings = settings,
                    .node = digest_random(),
                    .ledger = fleet_text("%s-ledger", settings->fleet),
                    .queue = fleet_text("%s-queue", settings->fleet),
                    .news = fleet_text("%s.news", settings->fleet)},
        .contact = {.lock = PTHREAD_MUTEX_INITIALIZER},
        .roster = {PTHREAD_MUTEX_INITIALIZER, json_object()},
        .copy = {.index = &fleet->kept.index, .store = store},
        .follower = {.streams = &fleet->streams, .contact = &fleet->contact, .copy = &fleet->copy},
        .queue = {.streams = &fleet->streams, .lock = PTHREAD_MUTEX_INITIALIZER},
        .keeper = fleet_keeper(close_fleet),
        .kept = {{.keeper = &fleet->keeper}, &fleet->follower, &fleet->queue},
        .collector = {.follower = &fleet->follower, .queue = &fleet->queue},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    condition_init(&fleet->news);
    if (!open_parts(fleet, error)) {
        close_fleet(&fleet->kept.index);
        return NULL;
    }
    store->index = &fleet->kept.index;
    return fleet;
}
