// The ledger is a stream with a subject for each record and job, which keeps only the last message on each. A
// write says which message it replaces, so of two that race, one fails. Each node follows the stream into its
// own SQL.
//
// A record's entry has the columns of `records`, and a job's those of `jobs`. Both have `uses`, a list of
// [collection, name], and may have `removed`, a time, which makes them tombstones. An entry too large for
// NATS is
// {"spilled": the name of a shared file that holds it}.
#include "protocol/text/json.h"
#include "server/fleet/state.h"
#include "server/store/sweep.h"

enum { LARGEST_MESSAGE = 64 << 10 };

bool ledger_get(Fleet *fleet, const char *kind, const char *name, Pool *pool, LedgerEntry *entry,
                Error *error) {
    const Bytes bytes = bytes_of_text(name);
    entry->subject = fleet_text("%s.ledger.%s.%s", fleet->settings->fleet, kind,
                                digest_shortened(digest_of(&bytes, 1)).text);
    return copy_read(fleet, pool, entry, error);
}

static const char *message_of(Fleet *fleet, const json_t *fields, Pool *pool, Error *error) {
    const char *text = json_text(fields, pool, error);
    if (!text || strlen(text) <= LARGEST_MESSAGE) {
        return text;
    }
    Output content = {.pool = pool};
    output_lend(&content, text, strlen(text));
    FileName file;
    return files_write(fleet->index.files, &content, &file, error)
               ? pool_format(pool, error, "{\"spilled\":\"%s\"}", file.text)
               : NULL;
}

bool ledger_put(Fleet *fleet, LedgerEntry *entry, json_t *changes, Pool *pool, bool *stale, Error *error) {
    *stale = false;
    const char *message =
        json_object_update_new(entry->fields, changes) == 0 || FAIL(error, ERROR_BUSY, "out of host memory")
            ? message_of(fleet, entry->fields, pool, error)
            : NULL;
    BusAnswer answer;
    if (!message || !fleet_is_reachable(fleet, error)) {
        return false;
    }
    // Another node may have collected the tombstone already.
    if (bus_ask(fleet->bus, entry->subject.text, message, entry->sequence, pool, &answer, error) ||
        (entry->removed && answer.refusal == JETSTREAM_WRONG_SEQUENCE &&
         bus_ask(fleet->bus, entry->subject.text, message, 0, pool, &answer, error))) {
        entry->sequence = json_integer_value(json_object_get(answer.body, "seq"));
        bus_tell(fleet->bus, fleet->news_subject.text, "");
        copy_catch_up(fleet, clock_now(), false, &(Error){0}); // for the counts; the write stands either way
        return true;
    }
    LedgerEntry now = *entry;
    if (answer.refusal != JETSTREAM_WRONG_SEQUENCE || !copy_catch_up(fleet, clock_now(), false, error) ||
        !copy_read(fleet, pool, &now, error)) {
        return false;
    }
    *stale = now.sequence != entry->sequence;
    if (!*stale) {
        fleet->copy_is_suspect = true;
    }
    return *stale ||
           FAIL(error, ERROR_NOT_READY, "this node's copy of the fleet's ledger is behind; try again");
}

// ---- Collecting.

static bool may_go_on(Fleet *fleet, Error *error) {
    return fleet->stopping ? FAIL(error, ERROR_NOT_READY, "the daemon is stopping")
                           : fleet_is_reachable(fleet, error);
}

static bool names_file(void *context, const char *name, bool *named, Error *error) {
    Fleet *fleet = context;
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    // The lock keeps out a copy that is half made.
    bool ok = database_begin(fleet->index.database, error) && may_go_on(fleet, error) &&
              (fleet->current_as_of > 0 || FAIL(error, ERROR_NOT_READY, "the ledger is being read")) &&
              database_run(fleet->index.database, &rows, error, "SELECT 1 FROM entries WHERE spilled = ?",
                           "s", name) &&
              catalog_names_file(&fleet->index, name, named, error);
    ok = database_end(fleet->index.database, ok, error);
    *named |= rows.count > 0;
    pool_clear(&pool);
    return ok;
}

static bool drop_tombstone(Fleet *fleet, int64_t sequence, Error *error) {
    Pool pool = {0};
    BusAnswer answer;
    const bool gone = bus_call(fleet->bus, "STREAM.MSG.DELETE", fleet->ledger_stream.text,
                               json_pack("{sI sb}", "seq", (json_int_t)sequence, "no_erase", true), &pool,
                               &answer, error) ||
                      answer.refusal == JETSTREAM_NO_SEQUENCE || answer.refusal == JETSTREAM_DELETE_FAILED;
    pool_clear(&pool);
    return gone && database_run(fleet->index.database, NULL, error, "DELETE FROM entries WHERE sequence = ?",
                                "i", sequence);
}

bool ledger_collect(Fleet *fleet, Error *error) {
    Database *database = fleet->index.database;
    const double grace = (double)fleet->settings->fleet_grace;
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    bool ok = copy_catch_up(fleet, clock_now(), false, error) &&
              database_run(database, &rows, error,
                           "SELECT sequence FROM entries WHERE removed < ? AND sequence NOT IN (SELECT "
                           "revision FROM records)",
                           "d", clock_calendar() - grace);
    for (size_t row = 0; ok && row < rows.count; row++) {
        ok = may_go_on(fleet, error) && drop_tombstone(fleet, cell_integer(rows.cells[row]), error);
    }
    pool_clear(&pool);
    return ok &&
           database_run(database, NULL, error,
                        "DELETE FROM kept WHERE removed IS NOT NULL AND revision NOT IN (SELECT sequence "
                        "FROM entries)",
                        "") &&
           sweep(&fleet->index, grace, names_file, fleet, error);
}
