#include "server/fleet/ledger.h"

#include <unistd.h>

#include "kernels/base/clock.h"
#include "protocol/text/json.h"

enum { LARGEST_MESSAGE = 64 << 10, FIRST_PAUSE_MICROSECONDS = 1000, LONGEST_PAUSE_MICROSECONDS = 64000 };

// Seconds to wait for the write that beat ours: under one message id, before the copy is blamed, and in all.
static const double ROUND_PATIENCE = 1, COPY_PATIENCE = 2, PATIENCE = 4;

bool ledger_get(const Follower *follower, const char *kind, const char *name, Pool *pool, LedgerEntry *entry,
                Error *error) {
    const Bytes bytes = bytes_of_text(name);
    entry->subject = fleet_text("%s.ledger.%s.%s", follower->streams->settings->fleet, kind,
                                digest_shortened(digest_of(&bytes, 1)).text);
    return copy_read(follower->copy, pool, entry, error);
}

static const char *message_of(Files *files, json_t *fields, Pool *pool, FileName *spilled, Error *error) {
    const char *text = json_text(fields, pool, error);
    if (!text || strlen(text) <= LARGEST_MESSAGE) {
        return text;
    }
    Output content = {.pool = pool};
    output_lend(&content, text, strlen(text));
    if (files_write(files, &content, spilled, error)) {
        return pool_format(pool, error, "{\"spilled\":\"%s\"}", spilled->text);
    }
    // Deleting must work without room. A tombstone's document serves only a job that raced the deletion.
    const bool can_shrink = (error->code == ERROR_STORAGE_FULL || error->code == ERROR_QUOTA) &&
                            json_is_number(json_object_get(fields, "removed"));
    return can_shrink && json_object_set_new(fields, "document", json_string("{}")) == 0
               ? json_text(fields, pool, error)
               : NULL;
}

static bool publish(Follower *follower, LedgerEntry *entry, const char *message, int round, Pool *pool,
                    BusAnswer *answer, Error *error) {
    Bus *bus = follower->streams->bus;
    const char *subject = entry->subject.text;
    const int64_t position = follower->position;
    // Another node may have collected the tombstone already.
    if (!bus_replace(bus, subject, message, entry->sequence, round, pool, answer, error) &&
        !(entry->removed && answer->refusal == JETSTREAM_WRONG_SEQUENCE &&
          bus_replace(bus, subject, message, 0, round, pool, answer, error))) {
        return false;
    }
    entry->sequence = json_integer_value(json_object_get(answer->body, "seq"));
    if (entry->sequence <= position) {
        follower->doubted = true; // the stream has given out a number twice
    }
    bus_tell(bus, follower->streams->news.text, "");
    follower_catch_up(follower, clock_now(), &(Error){0}); // for the counts; the write stands either way
    return true;
}

// From NATS 2.10.14 on, a write that loses a race is refused while the winner is still in flight. So a
// refusal that the ledger does not explain is tried again, until the winner shows or ours is taken. If
// neither happens, the copy is read again: after a crash, NATS 2.10 can bring back a message whose tombstone
// was collected.
static bool replace(Follower *follower, LedgerEntry *entry, const char *message, Pool *pool, bool *stale,
                    Error *error) {
    const double started = clock_now();
    bool reloaded = false;
    for (unsigned pause = FIRST_PAUSE_MICROSECONDS; clock_now() < started + PATIENCE;
         pause = min_u32(2 * pause, LONGEST_PAUSE_MICROSECONDS)) {
        BusAnswer answer;
        if (publish(follower, entry, message, (int)((clock_now() - started) / ROUND_PATIENCE), pool, &answer,
                    error)) {
            return true;
        }
        LedgerEntry now = *entry;
        if (answer.refusal != JETSTREAM_WRONG_SEQUENCE || !follower_catch_up(follower, clock_now(), error) ||
            !copy_read(follower->copy, pool, &now, error)) {
            return false;
        }
        *stale = now.sequence != entry->sequence;
        if (*stale) {
            return true;
        }
        if (!reloaded && clock_now() > started + COPY_PATIENCE) {
            follower->must_reload = reloaded = true;
        }
        follower->doubted = true;
        usleep(pause);
    }
    return FAIL(error, ERROR_NOT_READY, "this node's copy of the fleet's ledger is behind; try again");
}

bool ledger_put(Follower *follower, LedgerEntry *entry, json_t *changes, Pool *pool, bool *stale,
                Error *error) {
    Files *files = follower->streams->files;
    FileName spilled = {0};
    *stale = false;
    const char *message =
        json_object_update_new(entry->fields, changes) == 0 || FAIL(error, ERROR_BUSY, "out of host memory")
            ? message_of(files, entry->fields, pool, &spilled, error)
            : NULL;
    const bool ok = message && contact_check(follower->contact, error) &&
                    replace(follower, entry, message, pool, stale, error);
    files_remove(files, ok && !*stale ? &entry->spilled : &spilled);
    return ok;
}
