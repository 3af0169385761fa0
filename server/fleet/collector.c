#include "server/fleet/collector.h"

#include "kernels/base/clock.h"
#include "server/base/condition.h"
#include "server/base/log.h"
#include "server/queue/task.h"
#include "server/store/sweep.h"

// Seconds.
static const double ROUND = 0.5, RECENTLY = 0.25;

static bool drop_tombstone(Follower *follower, int64_t sequence, FileName spilled, Error *error) {
    const Streams *streams = follower->streams;
    Pool pool = {0};
    BusAnswer answer;
    const bool gone = bus_call(streams->bus, "STREAM.MSG.DELETE", streams->ledger.text,
                               json_pack("{sI sb}", "seq", (json_int_t)sequence, "no_erase", true), &pool,
                               &answer, error) ||
                      answer.refusal == JETSTREAM_NO_SEQUENCE || answer.refusal == JETSTREAM_DELETE_FAILED;
    pool_clear(&pool);
    if (gone) {
        files_remove(streams->files, &spilled);
    }
    return gone && copy_forget_tombstone(follower->copy, sequence, error);
}

// Tombstones are dropped by number, so the list holds only as long as the ledger has not gone back.
static bool drop_tombstones(Collector *collector, double grace, Error *error) {
    Follower *follower = collector->follower;
    const uint64_t reloads = follower->reloads;
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    bool ok = copy_old_tombstones(follower->copy, clock_calendar() - grace, &rows, error);
    for (size_t row = 0; ok && row < rows.count && !collector->stopping; row++) {
        const char *const *cells = rows_at(&rows, row);
        ok = follower_catch_up(follower, clock_now() - RECENTLY, error);
        if (follower->reloads != reloads) {
            break;
        }
        ok = ok && drop_tombstone(follower, cell_integer(cells[0]), file_named(cells[1]), error);
    }
    pool_clear(&pool);
    return ok;
}

static bool catch_up_and_check(Follower *follower, Error *error) {
    follower->doubted = true;
    return follower_catch_up(follower, clock_now(), error);
}

static bool collect(Collector *collector, Error *error) {
    Follower *follower = collector->follower;
    const double grace = (double)follower->streams->settings->fleet_grace;
    return streams_ensure(follower->streams, error) && catch_up_and_check(follower, error) &&
           drop_tombstones(collector, grace, error) && catch_up_and_check(follower, error) &&
           sweep(follower->copy->index, grace, &collector->stopping, error);
}

// The two streams need not go back to the same moment. Returns whether it found such a job.
static bool requeue_lost_jobs(const Collector *collector) {
    Index *index = collector->follower->copy->index;
    bool found = false;
    for (int priority = 0; priority < PRIORITY_COUNT && index->pending > 0; priority++) {
        Pool pool = {0};
        JobEntry job;
        Error error;
        bool added = false;
        if (journal_any_pending(index, priority, &pool, &job, &error) && job.id.text[0] &&
            work_queue_add_if_empty(collector->queue, &job, &pool, &added, &error) && added) {
            log_line(LOG_LEVEL_DEBUG, "queued job %s again, since the work queue had no message for it",
                     job.id.text);
            found = true;
        }
        pool_clear(&pool);
    }
    return found;
}

// Whether it goes on.
static bool await_round(Collector *collector) {
    pthread_mutex_lock(&collector->lock);
    if (!collector->stopping) {
        condition_wait_until(&collector->stopped, &collector->lock, clock_now() + ROUND);
    }
    pthread_mutex_unlock(&collector->lock);
    return !collector->stopping;
}

static void *serve(void *context) {
    Collector *collector = context;
    const Streams *streams = collector->follower->streams;
    double next_requeue = 0;
    do {
        files_survey(streams->files);
        const bool in_touch = collector->follower->contact->up;
        if (in_touch && clock_now() >= next_requeue && !requeue_lost_jobs(collector)) {
            next_requeue = clock_now() + (double)streams->settings->job_lease;
        }
        if (in_touch && clock_now() >= collector->next_collection) {
            collector_postpone(collector);
            Error error;
            if (!collect(collector, &error) && !collector->stopping) {
                log_line(LOG_LEVEL_WARNING, "cannot collect the fleet's old files: %s", error.detail);
            }
        }
    } while (await_round(collector));
    return NULL;
}

void collector_postpone(Collector *collector) {
    collector->next_collection =
        clock_now() + (double)collector->follower->streams->settings->fleet_grace / 2;
}

bool collector_start(Collector *collector, Error *error) {
    pthread_mutex_init(&collector->lock, NULL);
    condition_init(&collector->stopped);
    const int failure = pthread_create(&collector->thread, NULL, serve, collector);
    collector->started = !failure;
    return !failure || FAIL(error, ERROR_INTERNAL, "cannot start a thread: %s", strerror(failure));
}

void collector_stop(Collector *collector) {
    if (collector->started) {
        pthread_mutex_lock(&collector->lock);
        collector->stopping = true;
        pthread_cond_signal(&collector->stopped);
        pthread_mutex_unlock(&collector->lock);
        pthread_join(collector->thread, NULL);
        collector->started = false;
    }
}
