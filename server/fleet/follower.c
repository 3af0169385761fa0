#include "server/fleet/follower.h"

#include <inttypes.h>

#include "kernels/base/clock.h"
#include "server/base/log.h"

// Seconds. News moves the anchor, after which a rollback before it could no longer be seen. So news is
// checked unless it follows other news too closely for a stream to have been replaced and have grown again.
// That spares a busy fleet the round trips.
static const double CHECK_INTERVAL = 0.2, TOO_SOON_FOR_A_ROLLBACK = 0.01;

static int64_t sequence_of(const json_t *message) {
    return json_integer_value(json_object_get(message, "seq"));
}

// The first message from that number on, or NULL. The stream's leader answers, so nothing that was
// acknowledged before is missed.
static bool fetch(const Follower *follower, int64_t from, Pool *pool, const json_t **message, Error *error) {
    const Streams *streams = follower->streams;
    BusAnswer answer;
    const bool ok =
        bus_call(streams->bus, "STREAM.MSG.GET", streams->ledger.text,
                 json_pack("{sI ss}", "seq", (json_int_t)from, "next_by_subj", ">"), pool, &answer, error) ||
        answer.refusal == JETSTREAM_NO_MESSAGE;
    *message = json_object_get(answer.body, "message");
    return ok && (bus_connection(streams->bus) == follower->connection ||
                  FAIL(error, ERROR_NOT_READY, "NATS is out of reach: the connection changed"));
}

static bool read_one(Follower *follower, bool *found, Error *error) {
    Pool pool = {0};
    const json_t *message;
    bool ok = fetch(follower, follower->position + 1, &pool, &message, error);
    *found = ok && message;
    if (*found && !copy_apply(follower->copy, message, &pool, error)) {
        ok = error->code != ERROR_NOT_READY && error->code != ERROR_BUSY;
        follower->unreadable = ok ? sequence_of(message) : follower->unreadable;
        log_line(LOG_LEVEL_ERROR, "cannot read message %" PRId64 " of the ledger: %s", sequence_of(message),
                 error->detail);
    }
    if (ok && *found) {
        follower->position = sequence_of(message);
    }
    pool_clear(&pool);
    return ok;
}

// `asked` becomes the time as of which there is no more.
static bool read_news(Follower *follower, double *asked, Error *error) {
    bool ok = true;
    for (bool found = true; ok && found;) {
        *asked = clock_now();
        ok = read_one(follower, &found, error);
    }
    return ok;
}

// ---- Checking that the stream is the one that the copy was made from.

typedef enum Verdict {
    VERDICT_SAME,
    VERDICT_MISSING, // a message is gone, though the copy has none that replaces it
    VERDICT_WENT_BACK,
} Verdict;

// Messages up to the anchor are only ever taken away, by a later one on their subject or by a collection. So
// `known`, the newest of them that the copy still has, must be in the stream, and be the last of them there.
static bool compare(const Follower *follower, const LedgerEntry *known, Pool *pool, Verdict *verdict,
                    Error *error) {
    const json_t *message;
    *verdict = VERDICT_SAME;
    if (known->sequence > 0) {
        if (!fetch(follower, known->sequence, pool, &message, error)) {
            return false;
        }
        const char *stamp = json_string_value(json_object_get(message, "time"));
        *verdict = sequence_of(message) != known->sequence          ? VERDICT_MISSING
                   : stamp && strcmp(stamp, known->stamp.text) != 0 ? VERDICT_WENT_BACK
                                                                    : VERDICT_SAME;
    }
    const int64_t seen = known->sequence > follower->unreadable ? known->sequence : follower->unreadable;
    if (*verdict == VERDICT_SAME && seen < follower->anchor) {
        if (!fetch(follower, seen + 1, pool, &message, error)) {
            return false;
        }
        *verdict = !message                                   ? VERDICT_MISSING
                   : sequence_of(message) <= follower->anchor ? VERDICT_WENT_BACK
                                                              : VERDICT_SAME;
    }
    return true;
}

// Another node may have collected what is missing, if it was a tombstone or if we were away for long.
static bool explain_missing(const Follower *follower, bool may_be_collected, Pool *pool, Verdict *verdict,
                            Error *error) {
    BusAnswer answer;
    if (!bus_call(follower->streams->bus, "STREAM.INFO", follower->streams->ledger.text, NULL, pool, &answer,
                  error)) {
        return false;
    }
    const json_t *last = json_object_get(json_object_get(answer.body, "state"), "last_seq");
    *verdict = may_be_collected && json_integer_value(last) >= follower->anchor ? VERDICT_MISSING
                                                                                : VERDICT_WENT_BACK;
    return true;
}

static bool check(Follower *follower, bool was_away, Verdict *verdict, Error *error) {
    Pool pool = {0};
    LedgerEntry known, now;
    bool ok = copy_read_newest(follower->copy, follower->anchor, &pool, &now, error);
    // A message may have been replaced just as we asked for it.
    for (bool replaced = true; ok && replaced;) {
        known = now;
        ok = compare(follower, &known, &pool, verdict, error) &&
             (*verdict != VERDICT_MISSING ||
              (read_news(follower, &(double){0}, error) &&
               copy_read_newest(follower->copy, follower->anchor, &pool, &now, error)));
        replaced = now.sequence != known.sequence;
    }
    ok = ok && (*verdict != VERDICT_MISSING ||
                explain_missing(follower, known.removed || was_away, &pool, verdict, error));
    pool_clear(&pool);
    return ok;
}

// ---- Catching up.

static bool reload(Follower *follower, double *asked, Error *error) {
    follower->reloads++;
    follower->position = follower->anchor = follower->unreadable = 0;
    follower->current_as_of = 0;
    return copy_clear(follower->copy, error) && read_news(follower, asked, error);
}

static bool follow(Follower *follower, Error *error) {
    const double started = clock_now();
    const uint64_t connection = bus_connection(follower->streams->bus);
    const bool doubted = atomic_exchange(&follower->doubted, false) || connection != follower->connection;
    follower->connection = connection;
    // A copy that has not been current for long may have missed tombstones that are gone by now.
    const bool was_away =
        follower->current_as_of > 0 &&
        started - follower->current_as_of > (double)follower->streams->settings->fleet_grace / 2;
    double asked;
    Verdict verdict = VERDICT_SAME;
    bool ok = read_news(follower, &asked, error);
    // By the time after reading, since the process may have been held up in the middle of it.
    const double now = clock_now();
    const bool has_news = follower->position != follower->anchor;
    const bool checks = doubted || now - follower->checked_at > CHECK_INTERVAL ||
                        (has_news && now - follower->news_at > TOO_SOON_FOR_A_ROLLBACK);
    ok = ok && (!checks || check(follower, was_away, &verdict, error));
    if (ok && verdict == VERDICT_WENT_BACK) {
        follower->rollbacks++;
        log_line(LOG_LEVEL_ERROR,
                 "the fleet's ledger has gone back from message %" PRId64 ", so this node reads it again; "
                 "`facetd check-store` lists the uploads that it forgot",
                 follower->anchor);
    }
    if (ok && (atomic_exchange(&follower->must_reload, false) || was_away || verdict != VERDICT_SAME)) {
        ok = reload(follower, &asked, error);
    }
    if (!ok) {
        follower->doubted = true;
        follower->anchor =
            follower->anchor ? follower->anchor : follower->position; // of a copy that is half made
        contact_lose(follower->contact, error);
        return false;
    }
    follower->anchor = follower->position;
    follower->current_as_of = asked;
    follower->news_at = has_news ? asked : follower->news_at;
    follower->checked_at = checks ? asked : follower->checked_at;
    return true;
}

static bool is_current(const Follower *follower, double since) {
    return follower->current_as_of >= since && !follower->doubted &&
           bus_connection(follower->streams->bus) == follower->connection;
}

// What has been read is kept even after a failure.
static bool end_transaction(const Follower *follower, bool ok, Error *error) {
    return database_end(follower->copy->index->database, true, ok ? error : &(Error){0}) && ok;
}

bool follower_catch_up(Follower *follower, double since, Error *error) {
    if (!contact_check(follower->contact, error)) {
        return false;
    }
    // Those who wait for the lock are served by the one who has it, if it asked after they came.
    const bool ok = database_begin(follower->copy->index->database, error) &&
                    contact_check(follower->contact, error) &&
                    (is_current(follower, since) || follow(follower, error));
    return end_transaction(follower, ok, error);
}

bool follower_insist(Follower *follower, Error *error) {
    const double since = clock_now();
    const bool ok = database_begin(follower->copy->index->database, error) &&
                    (is_current(follower, since) || follow(follower, error));
    return end_transaction(follower, ok, error);
}

bool follower_names_file(Follower *follower, const char *name, bool *named, Error *error) {
    const bool ok =
        database_begin(follower->copy->index->database, error) && contact_check(follower->contact, error) &&
        (follower->current_as_of > 0 || FAIL(error, ERROR_NOT_READY, "the ledger is being read")) &&
        copy_names_file(follower->copy, name, named, error);
    return end_transaction(follower, ok, error);
}
