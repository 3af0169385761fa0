// A node's life in its fleet: joining, keeping up, and saying that it is there.
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "protocol/text/json.h"
#include "server/base/condition.h"
#include "server/base/log.h"
#include "server/fleet/state.h"

// Seconds. News comes at once; the beat is for what has none, such as a lease that has run out.
static const double BEAT = 0.25, SILENCE_OF_THE_GONE = 3, FIRST_JOIN_PATIENCE = 10;

FleetText fleet_text(const char *format, ...) {
    FleetText text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.text, sizeof text.text, format, arguments);
    va_end(arguments);
    return text;
}

void fleet_note_trouble(Fleet *fleet, const Error *trouble) {
    pthread_mutex_lock(&fleet->lock);
    fleet->trouble = *trouble;
    const bool was_reachable = atomic_exchange(&fleet->reachable, false);
    pthread_mutex_unlock(&fleet->lock);
    if (was_reachable) {
        log_line(LOG_LEVEL_WARNING, "cut off from the fleet: %s", trouble->detail);
    }
}

bool fleet_is_reachable(Fleet *fleet, Error *error) {
    if (fleet->reachable) {
        return true;
    }
    pthread_mutex_lock(&fleet->lock);
    *error = fleet->trouble;
    pthread_mutex_unlock(&fleet->lock);
    error->code = ERROR_NOT_READY;
    return false;
}

// ---- News: an empty message when the ledger has grown, and each node's description on every beat.

static void hear(void *context, Bytes message) {
    Fleet *fleet = context;
    json_t *node = message.size ? json_loadb((const char *)message.data, message.size, 0, NULL) : NULL;
    const char *id = json_string_value(json_object_get(node, "id"));
    pthread_mutex_lock(&fleet->lock);
    if (id) {
        json_object_set_new(fleet->nodes, id, json_pack("[fO]", clock_now(), node));
    } else {
        fleet->nudged = true;
        pthread_cond_signal(&fleet->news);
    }
    json_decref(node);
    pthread_mutex_unlock(&fleet->lock);
}

static void announce(Fleet *fleet) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    json_t *node = json_pack("{ss so ss}", "id", fleet->node.text, "host", json_string_lossy(host), "version",
                             FACETD_VERSION);
    json_object_update_new(node, fleet->watcher.describe_node(fleet->watcher.context));
    char *text = json_dumps(node, JSON_COMPACT | JSON_REAL_PRECISION(4));
    if (text) {
        bus_tell(fleet->bus, fleet->news_subject.text, text);
    }
    free(text);
    json_decref(node);
}

static void forget_the_silent(Fleet *fleet) {
    pthread_mutex_lock(&fleet->lock);
    for (void *node = json_object_iter(fleet->nodes), *next; node; node = next) {
        next = json_object_iter_next(fleet->nodes, node);
        if (json_real_value(json_array_get(json_object_iter_value(node), 0)) <
            clock_now() - SILENCE_OF_THE_GONE) {
            json_object_del(fleet->nodes, json_object_iter_key(node));
        }
    }
    pthread_mutex_unlock(&fleet->lock);
}

json_t *fleet_describe(Fleet *fleet) {
    json_t *nodes = json_array();
    pthread_mutex_lock(&fleet->lock);
    for (void *node = json_object_iter(fleet->nodes); node;
         node = json_object_iter_next(fleet->nodes, node)) {
        json_array_append_new(nodes, json_deep_copy(json_array_get(json_object_iter_value(node), 1)));
    }
    pthread_mutex_unlock(&fleet->lock);
    return json_pack("{ss sb ss so}", "name", fleet->settings->fleet, "connected", (bool)fleet->reachable,
                     "node", fleet->node.text, "nodes", nodes);
}

double fleet_progress(Fleet *fleet, const char *job_id) {
    double progress = 0;
    pthread_mutex_lock(&fleet->lock);
    for (void *node = json_object_iter(fleet->nodes); node;
         node = json_object_iter_next(fleet->nodes, node)) {
        const json_t *jobs = json_object_get(json_array_get(json_object_iter_value(node), 1), "jobs");
        progress = max_f64(progress, json_number_value(json_object_get(jobs, job_id)));
    }
    pthread_mutex_unlock(&fleet->lock);
    return progress;
}

// ---- Keeping up.

static bool keep_up(Fleet *fleet, Error *error) {
    fleet->joined = fleet->joined || fleet_join(fleet, error);
    if (!fleet->joined || !copy_catch_up(fleet, clock_now(), true, error)) {
        fleet_note_trouble(fleet, error);
        return false;
    }
    if (!atomic_exchange(&fleet->reachable, true)) {
        log_line(LOG_LEVEL_INFO, "in touch with the fleet \"%s\" as node %s", fleet->settings->fleet,
                 fleet->node.text);
        // Others may be back only now, with files that they have yet to name.
        fleet->next_collection = clock_now() + (double)fleet->settings->fleet_grace / 2;
    }
    return true;
}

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
    int64_t told = 0;
    for (double next_beat = 0; await_news(fleet, next_beat);) {
        Error error;
        if (clock_now() >= next_beat) {
            next_beat = clock_now() + BEAT;
            if (keeper_renew_leases(fleet) < fleet->index.pending) {
                fleet->watcher.work_may_wait(fleet->watcher.context);
            }
            announce(fleet);
            forget_the_silent(fleet);
        }
        if (keep_up(fleet, &error)) {
            copy_tell_jobs(fleet, &told, &error);
        }
    }
    return NULL;
}

// Whether the fleet goes on.
static bool await_collection(Fleet *fleet) {
    pthread_mutex_lock(&fleet->lock);
    while (!fleet->stopping && (!fleet->reachable || clock_now() < fleet->next_collection)) {
        condition_wait_until(&fleet->stopped, &fleet->lock, clock_now() + BEAT);
    }
    pthread_mutex_unlock(&fleet->lock);
    return !fleet->stopping;
}

// On a thread of its own, since in a busy fleet one collection takes minutes.
static void *collect(void *context) {
    Fleet *fleet = context;
    while (await_collection(fleet)) {
        fleet->next_collection = clock_now() + (double)fleet->settings->fleet_grace / 2;
        Error error;
        if (!(fleet_join(fleet, &error) && ledger_collect(fleet, &error)) && !fleet->stopping) {
            log_line(LOG_LEVEL_WARNING, "cannot collect the fleet's old files: %s", error.detail);
        }
    }
    return NULL;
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

static bool open_parts(Fleet *fleet, Error *error) {
    const Settings *settings = fleet->settings;
    fleet->index.files = files_open(settings->shared_dir, (FilesOptions){settings->store_quota, .shared = true}, error);
    fleet->bus = fleet->index.files && copy_create(fleet, error)
                     ? bus_open(settings, fleet->news_subject.text, hear, fleet, error)
                     : NULL;
    return fleet->bus && join_at_first(fleet, error);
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
        .index = {.keeper = &FLEET_KEEPER},
        .settings = settings,
        .store = store,
        .node = digest_random(),
        .ledger_stream = fleet_text("%s-ledger", settings->fleet),
        .queue_stream = fleet_text("%s-queue", settings->fleet),
        .news_subject = fleet_text("%s.news", settings->fleet),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .nodes = json_object(),
    };
    condition_init(&fleet->news);
    condition_init(&fleet->stopped);
    if (!open_parts(fleet, error)) {
        fleet_close(&fleet->index);
        return NULL;
    }
    store->index = &fleet->index;
    return fleet;
}

bool fleet_start(Fleet *fleet, const FleetWatcher *watcher, Error *error) {
    fleet->watcher = *watcher;
    for (; fleet->thread_count < COUNT_OF(fleet->threads); fleet->thread_count++) {
        const int failure = pthread_create(&fleet->threads[fleet->thread_count], NULL,
                                           fleet->thread_count == 0 ? serve : collect, fleet);
        if (failure) {
            return FAIL(error, ERROR_INTERNAL, "cannot start a thread: %s", strerror(failure));
        }
    }
    return true;
}

void fleet_stop(Fleet *fleet) {
    if (!fleet) {
        return;
    }
    pthread_mutex_lock(&fleet->lock);
    fleet->stopping = true;
    pthread_cond_signal(&fleet->news);
    pthread_cond_signal(&fleet->stopped);
    pthread_mutex_unlock(&fleet->lock);
    while (fleet->thread_count > 0) {
        pthread_join(fleet->threads[--fleet->thread_count], NULL);
    }
}

void fleet_close(Index *index) {
    Fleet *fleet = (Fleet *)index;
    bus_close(fleet->bus);
    for (Lease *lease = LIST_FIRST(&fleet->leases), *next; lease; lease = next) {
        next = LIST_NEXT(lease, among_all);
        free(lease);
    }
    json_decref(fleet->nodes);
    database_close(index->database);
    files_close(index->files);
    free(fleet);
}
