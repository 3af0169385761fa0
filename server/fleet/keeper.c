// The index's keeper in a fleet.
//
// The work queue only says who should try a job; the ledger decides. A node takes a job by writing "running",
// and its claim is that message's number. It can end the job only while no later message stands, so a node
// that was thought dead cannot overwrite anything. A delivery is acknowledged only when the ledger shows that
// the job has ended.
#include <stdlib.h>

#include "protocol/results/problem.h"
#include "protocol/text/json.h"
#include "server/fleet/state.h"
#include "server/queue/task.h"

static const char DONE[] = "+ACK", WORKING[] = "+WPI", AGAIN[] = "-NAK";

// Seconds for which a delivery is put off.
static const double SOON = 0.05, LATER = 2;

enum { MOST_DELIVERIES_SKIPPED = 64 };

static bool catch_up(Index *index, double since, Error *error) {
    return copy_catch_up((Fleet *)index, since, false, error);
}

static json_t *time_or_null(double seconds) {
    return seconds != 0 ? json_real(seconds) : json_null();
}

static json_t *text_or_null(const char *text) {
    return text && *text ? json_string_lossy(text) : json_null();
}

static json_t *list_uses(const Keys *uses) {
    json_t *list = json_array();
    for (size_t at = 0; at < uses->count; at++) {
        json_array_append_new(
            list, json_pack("[ss]", COLLECTION_NAMES[uses->keys[at].collection], uses->keys[at].name));
    }
    return list;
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
              ledger_get((Fleet *)index, COLLECTION_NAMES[record->key.collection], record->key.name, &pool,
                         &entry, error);
    *stale = ok && entry.sequence != record->revision && !(entry.removed && record->revision == 0);
    ok = ok && (*stale || ledger_put((Fleet *)index, &entry, json_incref(changes), &pool, stale, error));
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
                                   "uses", uses ? list_uses(uses) : NULL),
                         stale, error);
}

static bool remove_record(Index *index, const Record *record, bool *stale, Error *error) {
    *stale = false;
    // Its grace starts before any node can see that it is gone.
    files_remove(index->files, &record->file);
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

// The message goes first: a crash between the two then leaves a message to drop, and never a job that nobody
// takes.
static bool enqueue(Fleet *fleet, const JobEntry *job, Pool *pool, Error *error) {
    const char *message = pool_format(pool, error, "{\"id\":\"%s\",\"request\":\"%s\",\"sent\":%.0f}",
                                      job->id.text, job->request.text, clock_calendar());
    return message &&
           bus_ask(fleet->bus, fleet_text("%s.queue.%d", fleet->settings->fleet, job->priority).text, message,
                   -1, pool, &(BusAnswer){0}, error);
}

// It also takes a job that has ended, which is being brought into the fleet.
static bool add_job(Index *index, JobEntry *job, const Keys *uses, Pool *pool, Error *error) {
    Fleet *fleet = (Fleet *)index;
    for (bool stale = true; stale;) {
        JobEntry earlier;
        LedgerEntry entry;
        if (!journal_get(index, job->id.text, pool, &earlier, error) ||
            !ledger_get(fleet, "jobs", job->id.text, pool, &entry, error)) {
            return false;
        }
        if (earlier.id.text[0]) {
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
                                         time_or_null(job->started), "uses", list_uses(uses)));
        if (!catalog_check_present(index, uses, error) ||
            (!job_has_ended(job) && !enqueue(fleet, job, pool, error)) ||
            !ledger_put(fleet, &entry, outcome_of(job), pool, &stale, error)) {
            return false;
        }
    }
    return true;
}

static bool get_job(Fleet *fleet, const char *id, Pool *pool, LedgerEntry *entry, Error *error) {
    if (!copy_catch_up(fleet, clock_now(), false, error) ||
        !ledger_get(fleet, "jobs", id, pool, entry, error)) {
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

static bool hold_lease(Fleet *fleet, const Delivery *delivery, int64_t claim, Error *error) {
    Lease *lease = calloc(1, sizeof *lease);
    if (!lease) {
        return FAIL(error, ERROR_BUSY, "out of host memory");
    }
    lease->claim = claim;
    lease->delivery = *delivery;
    pthread_mutex_lock(&fleet->lock);
    LIST_INSERT_HEAD(&fleet->leases, lease, among_all);
    pthread_mutex_unlock(&fleet->lock);
    return true;
}

// `word` is NULL to say nothing, when the delivery is now another node's.
static void end_lease(Fleet *fleet, int64_t claim, const char *word) {
    pthread_mutex_lock(&fleet->lock);
    Lease *lease = LIST_FIRST(&fleet->leases);
    while (lease && lease->claim != claim) {
        lease = LIST_NEXT(lease, among_all);
    }
    if (lease) {
        LIST_REMOVE(lease, among_all);
    }
    pthread_mutex_unlock(&fleet->lock);
    if (lease && word) {
        bus_tell(fleet->bus, lease->delivery.receipt, word);
    }
    free(lease);
}

size_t keeper_renew_leases(Fleet *fleet) {
    size_t count = 0;
    pthread_mutex_lock(&fleet->lock);
    const Lease *lease;
    LIST_FOREACH(lease, &fleet->leases, among_all) {
        bus_tell(fleet->bus, lease->delivery.receipt, WORKING);
        count++;
    }
    pthread_mutex_unlock(&fleet->lock);
    return count;
}

static FleetText again_in(double seconds) {
    return fleet_text("%s {\"delay\":%.0f}", AGAIN, seconds * 1e9);
}

// What to tell the queue of a delivery that is not to be run; empty if it is.
static FleetText reason_to_pass(const Fleet *fleet, const LedgerEntry *entry, const char *request,
                                double sent) {
    if (!is_pending(entry, request)) {
        // One whose job was dropped looks like one whose job is yet to be written. It is put off for as long
        // as it is old, since deliveries that come again go before new ones, and many would keep those out.
        const bool unwritten = entry->sequence == 0 || entry->removed;
        const double age = clock_calendar() - sent;
        return !unwritten || age > (double)fleet->settings->fleet_grace ? fleet_text("%s", DONE)
                                                                        : again_in(age > LATER ? age : SOON);
    }
    // It may have parameters that this release lacks.
    const char *version = json_string_value(json_object_get(entry->fields, "version"));
    return version && strverscmp(version, FACETD_VERSION) > 0 ? again_in(LATER) : (FleetText){0};
}

static bool claim(Fleet *fleet, const Delivery *delivery, Pool *pool, JobEntry *job, Error *error) {
    const char *id = NULL, *request;
    FleetText word = fleet_text("%s", DONE);
    double sent;
    bool ok = true, stale = false;
    LedgerEntry entry;
    if (delivery->body &&
        json_unpack(delivery->body, "{ss ss sF}", "id", &id, "request", &request, "sent", &sent) == 0) {
        ok = get_job(fleet, id, pool, &entry, error);
        word = ok ? reason_to_pass(fleet, &entry, request, sent) : fleet_text("%s", AGAIN);
    }
    if (id && !word.text[0]) {
        JobEntry taken;
        ok = journal_get(&fleet->index, id, pool, &taken, error) &&
             ledger_put(fleet, &entry,
                        json_pack("{ss sf ss}", "state", "running", "started", clock_calendar(), "node",
                                  fleet->node.text),
                        pool, &stale, error) &&
             (stale || hold_lease(fleet, delivery, entry.sequence, error));
        if (ok && !stale) {
            *job = taken;
            job->claim = entry.sequence;
            return true;
        }
    }
    bus_tell(fleet->bus, delivery->receipt, word.text[0] ? word.text : AGAIN);
    return ok;
}

// Only the priorities that have jobs are asked. A running one may be a dead node's.
static bool take_job(Index *index, int lowest_priority, Pool *pool, JobEntry *job, Error *error) {
    Fleet *fleet = (Fleet *)index;
    bool ok = fleet_is_reachable(fleet, error);
    for (int priority = PRIORITY_COUNT - 1; ok && priority >= lowest_priority && !job->id.text[0];
         priority--) {
        Rows rows = {.pool = pool};
        ok = database_run(index->database, &rows, error,
                          "SELECT 1 FROM jobs WHERE state IN ('queued', 'running') AND priority = ? LIMIT 1",
                          "i", (int64_t)priority);
        bool more = rows.count > 0;
        for (int skipped = 0; ok && more && !job->id.text[0] && skipped < MOST_DELIVERIES_SKIPPED;
             skipped++) {
            Delivery delivery;
            ok = bus_pull(fleet->bus, fleet_text("%s.priority-%d", fleet->queue_stream.text, priority).text,
                          pool, &delivery, error);
            more = ok && delivery.receipt[0];
            ok = ok && (!more || claim(fleet, &delivery, pool, job, error));
        }
    }
    return ok;
}

static bool try_update(Fleet *fleet, const JobEntry *job, Pool *pool, bool *stale, Error *error) {
    LedgerEntry entry;
    *stale = false;
    if (!get_job(fleet, job->id.text, pool, &entry, error)) {
        return false;
    }
    const bool pending = is_pending(&entry, job->request.text);
    if (!pending || (job->claim != 0 && job->claim != entry.sequence)) {
        end_lease(fleet, job->claim, pending ? NULL : DONE);
        return true;
    }
    if (job_has_ended(job)) {
        files_remove(fleet->index.files, &job->request);
        json_object_set_new(entry.fields, "uses", json_array());
    } else {
        json_object_del(entry.fields, "started");
    }
    if (!ledger_put(fleet, &entry, outcome_of(job), pool, stale, error)) {
        return false;
    }
    if (!*stale) {
        end_lease(fleet, job->claim, job_has_ended(job) ? DONE : AGAIN);
    }
    return true;
}

static bool update_job(Index *index, const JobEntry *job, Error *error) {
    Pool pool = {0};
    bool ok = true;
    for (bool stale = true; ok && stale;) {
        ok = try_update((Fleet *)index, job, &pool, &stale, error);
    }
    pool_clear(&pool);
    return ok;
}

static bool remove_job(Index *index, const JobEntry *job, Error *error) {
    Pool pool = {0};
    LedgerEntry entry;
    bool stale;
    files_remove(index->files, &job->result);
    // A job that has ended changes only by being removed, so one that is stale or has another number is gone.
    const bool ok =
        get_job((Fleet *)index, job->id.text, &pool, &entry, error) &&
        (entry.removed ||
         json_integer_value(json_object_get(entry.fields, "number")) != cell_integer(job->cursor) ||
         ledger_put((Fleet *)index, &entry, tombstone(), &pool, &stale, error));
    pool_clear(&pool);
    return ok;
}

static void tend(Index *index) {
    (void)index;
}

const Keeper FLEET_KEEPER = {catch_up, put_record, remove_record, add_job,
                             take_job, update_job, remove_job, tend, fleet_close};
