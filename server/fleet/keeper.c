#include "server/fleet/keeper.h"

#include "kernels/base/clock.h"
#include "protocol/results/problem.h"
#include "protocol/text/json.h"
#include "server/base/container.h"
#include "server/fleet/ledger.h"
#include "server/queue/task.h"

// Seconds for which a delivery is put off.
static const double AT_ONCE = 0, SOON = 0.05, LATER = 2;

enum { MOST_DELIVERIES_SKIPPED = 64 };

static FleetIndex *fleet_index(Index *index) {
    return CONTAINER_OF(index, FleetIndex, index);
}

static bool catch_up(Index *index, double since, Error *error) {
    return follower_catch_up(fleet_index(index)->follower, since, error);
}

static bool names_file(Index *index, const char *name, bool *named, Error *error) {
    return follower_names_file(fleet_index(index)->follower, name, named, error);
}

static json_t *time_or_null(double seconds) {
    return seconds != 0 ? json_real(seconds) : json_null();
}

static json_t *text_or_null(const char *text) {
    return text && *text ? json_string_lossy(text) : json_null();
}

static json_t *tombstone(void) {
    return json_pack("{sf s[]}", "removed", clock_calendar(), "uses");
}

// ---- Records.

// It takes the reference to `changes`.
static bool change_record(Index *index, const Record *record, json_t *changes, bool *stale, Error *error) {
    Pool pool = {0};
    LedgerEntry entry;
    bool ok = json_keep(&pool, changes, error) &&
              ledger_get(fleet_index(index)->follower, COLLECTION_NAMES[record->key.collection],
                         record->key.name, &pool, &entry, error);
    *stale = ok && entry.sequence != record->revision && !(entry.removed && record->revision == 0);
    ok = ok && (*stale ||
                ledger_put(fleet_index(index)->follower, &entry, json_incref(changes), &pool, stale, error));
    pool_clear(&pool);
    return ok;
}

static bool put_record(Index *index, const Record *record, const Keys *uses, bool *stale, Error *error) {
    *stale = false;
    return (!uses || catalog_check_present(index, uses, error)) &&
           change_record(index, record,
                         json_pack("{ss ss ss sf so ss sn so*}", "collection",
                                   COLLECTION_NAMES[record->key.collection], "name", record->key.name, "file",
                                   record->file.text, "created", record->created, "expires",
                                   time_or_null(record->expires), "document", record->document, "removed",
                                   "uses", uses ? keys_to_json(uses) : NULL),
                         stale, error);
}

static bool remove_record(Index *index, const Record *record, bool *stale, Error *error) {
    *stale = false;
    // Its grace starts before any node can see that it is gone.
    files_touch(index->files, &record->file);
    return catalog_check_unused(index, record->key, error) &&
           change_record(index, record, tombstone(), stale, error);
}

// ---- Jobs.

static json_t *outcome_of(const JobEntry *job) {
    const Error *failure = job->error.code && job_has_ended(job) ? &job->error : NULL;
    return json_pack(
        "{ss sb so so so so so so}", "state", JOB_STATE_NAMES[job->state], "suspect", job->suspect,
        "finished", time_or_null(job_has_ended(job) && job->finished == 0 ? clock_calendar() : job->finished),
        "request", text_or_null(job_has_ended(job) ? NULL : job->request.text), "result",
        text_or_null(job->result.text), "reply", text_or_null(job->reply), "error_code",
        text_or_null(failure ? problem_name(failure->code) : NULL), "error_detail",
        text_or_null(failure ? failure->detail : NULL));
}

// It also takes a job that has ended, which is being brought into the fleet. The message goes first: a crash
// between the two writes then leaves a message to drop, and never a job that nobody takes.
static bool add_job(Index *index, JobEntry *job, const Keys *uses, Pool *pool, Error *error) {
    FleetIndex *self = fleet_index(index);
    for (bool stale = true; stale;) {
        JobEntry earlier;
        LedgerEntry entry;
        if (!journal_get(index, job->id.text, pool, &earlier, error) ||
            !ledger_get(self->follower, "jobs", job->id.text, pool, &entry, error)) {
            return false;
        }
        if (earlier.id.text[0]) {
            files_remove(index->files, &job->request);
            *job = earlier;
            return true;
        }
        if (entry.sequence != 0 && !entry.removed) {
            continue; // it came between the two looks
        }
        json_object_clear(entry.fields);
        json_object_update_new(entry.fields,
                               json_pack("{ss ss ss si so sf so so so}", "id", job->id.text, "kind",
                                         job->kind, "version", FACETD_VERSION, "priority", job->priority,
                                         "fingerprint", text_or_null(job->fingerprint.text), "created",
                                         job->created, "deadline", time_or_null(job->deadline), "started",
                                         time_or_null(job->started), "uses", keys_to_json(uses)));
        if (!catalog_check_present(index, uses, error) ||
            (!job_has_ended(job) && !work_queue_add(self->queue, job, pool, error)) ||
            !ledger_put(self->follower, &entry, outcome_of(job), pool, &stale, error)) {
            return false;
        }
    }
    return true;
}

static bool get_job(FleetIndex *self, const char *id, Pool *pool, LedgerEntry *entry, Error *error) {
    if (!index_is_current(&self->index, error) ||
        !ledger_get(self->follower, "jobs", id, pool, entry, error)) {
        return false;
    }
    if (!json_object_get(entry->fields, "number")) {
        json_object_set_new(entry->fields, "number", json_integer(entry->sequence));
    }
    return true;
}

// Whether it is the job with this request, and has not ended.
static bool is_pending(const LedgerEntry *entry, const char *request) {
    const char *kept = json_string_value(json_object_get(entry->fields, "request"));
    return kept && strcmp(kept, request) == 0;
}

// Whether a delivery is to be run. If not, `fate` says what becomes of it.
static bool is_to_run(const FleetIndex *self, const LedgerEntry *entry, const char *request, double sent,
                      double *fate) {
    if (!is_pending(entry, request)) {
        // One whose job was dropped looks like one whose job is yet to be written. It is put off for as long
        // as it is old, since deliveries that come again go before new ones, and many would keep those out.
        const bool unwritten = entry->sequence == 0 || entry->removed;
        const double age = clock_calendar() - sent,
                     grace = (double)self->follower->streams->settings->fleet_grace;
        *fate = !unwritten || age > grace ? DELIVERY_DONE : age > LATER ? age : SOON;
        return false;
    }
    // It may have parameters that this release lacks.
    const char *version = json_string_value(json_object_get(entry->fields, "version"));
    const bool is_newer = version && strverscmp(version, FACETD_VERSION) > 0;
    *fate = is_newer ? LATER : AT_ONCE;
    return !is_newer;
}

static bool claim(FleetIndex *self, const Delivery *delivery, Pool *pool, JobEntry *job, Error *error) {
    const uint64_t epoch = self->follower->rollbacks;
    const char *id, *request;
    double sent, fate = AT_ONCE;
    if (!delivery->body ||
        json_unpack(delivery->body, "{ss ss sF}", "id", &id, "request", &request, "sent", &sent) != 0) {
        work_queue_answer(self->queue, delivery, DELIVERY_DONE);
        return true;
    }
    LedgerEntry entry;
    bool ok = get_job(self, id, pool, &entry, error);
    if (ok && is_to_run(self, &entry, request, sent, &fate)) {
        JobEntry taken = {0};
        bool stale = false;
        ok = journal_get(&self->index, id, pool, &taken, error) &&
             ledger_put(self->follower, &entry,
                        json_pack("{ss sf ss}", "state", "running", "started", clock_calendar(), "node",
                                  self->follower->streams->node.text),
                        pool, &stale, error);
        taken.claim = entry.sequence;
        ok = ok && (stale || work_queue_hold(self->queue, delivery, &taken, epoch, error));
        if (ok && !stale) {
            *job = taken;
            return true;
        }
    }
    work_queue_answer(self->queue, delivery, fate);
    return ok;
}

// Only the priorities that have jobs are asked. A running one may be a dead node's.
static bool take_job(Index *index, int lowest_priority, Pool *pool, JobEntry *job, Error *error) {
    FleetIndex *self = fleet_index(index);
    bool ok = contact_check(self->follower->contact, error);
    for (int priority = PRIORITY_COUNT - 1; ok && priority >= lowest_priority && !job->id.text[0];
         priority--) {
        JobEntry pending;
        ok = journal_any_pending(index, priority, pool, &pending, error);
        bool more = pending.id.text[0];
        for (int skipped = 0; ok && more && !job->id.text[0] && skipped < MOST_DELIVERIES_SKIPPED;
             skipped++) {
            Delivery delivery;
            ok = work_queue_pull(self->queue, priority, pool, &delivery, error);
            more = ok && delivery.receipt[0];
            ok = ok && (!more || claim(self, &delivery, pool, job, error));
        }
    }
    return ok;
}

static bool try_update(FleetIndex *self, const JobEntry *job, Pool *pool, bool *stale, Error *error) {
    Files *files = self->index.files;
    LedgerEntry entry;
    *stale = false;
    if (!get_job(self, job->id.text, pool, &entry, error)) {
        return false;
    }
    const bool pending = is_pending(&entry, job->request.text);
    if (!pending || (job->claim != 0 && job->claim != entry.sequence)) {
        work_queue_release(self->queue, job, self->follower->rollbacks,
                           pending ? DELIVERY_NOT_OURS : DELIVERY_DONE);
        // An earlier try may have landed unacknowledged, and then the result is the job's.
        const char *kept = json_string_value(json_object_get(entry.fields, "result"));
        if (!kept || strcmp(kept, job->result.text) != 0) {
            files_remove(files, &job->result);
        }
        if (!pending && kept) {
            files_remove(files, &job->request);
        }
        return true;
    }
    if (job_has_ended(job)) {
        files_touch(files, &job->request);
        json_object_set_new(entry.fields, "uses", json_array());
    } else {
        json_object_del(entry.fields, "started");
    }
    if (!ledger_put(self->follower, &entry, outcome_of(job), pool, stale, error)) {
        return false;
    }
    if (!*stale) {
        work_queue_release(self->queue, job, self->follower->rollbacks,
                           job_has_ended(job) ? DELIVERY_DONE : AT_ONCE);
    }
    if (!*stale && job_has_ended(job)) {
        files_remove(files, &job->request);
    }
    return true;
}

static bool update_job(Index *index, const JobEntry *job, Error *error) {
    Pool pool = {0};
    bool ok = true;
    for (bool stale = true; ok && stale;) {
        ok = try_update(fleet_index(index), job, &pool, &stale, error);
    }
    pool_clear(&pool);
    return ok;
}

static bool remove_job(Index *index, const JobEntry *job, Error *error) {
    Pool pool = {0};
    LedgerEntry entry;
    bool stale;
    files_touch(index->files, &job->result);
    // A job that has ended changes only by being removed, so one that is stale or has another number is gone.
    const bool ok =
        get_job(fleet_index(index), job->id.text, &pool, &entry, error) &&
        (entry.removed ||
         json_integer_value(json_object_get(entry.fields, "number")) != cell_integer(job->cursor) ||
         ledger_put(fleet_index(index)->follower, &entry, tombstone(), &pool, &stale, error));
    if (ok) {
        files_remove(index->files, &job->result);
    }
    pool_clear(&pool);
    return ok;
}

// The collector surveys the directory, since that may hang.
static void tend(Index *index) {
    (void)index;
}

Keeper fleet_keeper(void (*close)(Index *index)) {
    return (Keeper){catch_up, names_file, put_record, remove_record, add_job,
                    take_job, update_job, remove_job, tend,          close};
}
