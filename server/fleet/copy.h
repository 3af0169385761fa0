// This node's copy of the ledger, as the index's SQL in memory. It knows nothing of NATS: follower.h feeds
// it.
//
// The ledger has a subject for each record and job. A record's entry has the columns of `records`, and a
// job's those of `jobs`. Both have `uses`, a list of [collection, name], and may have `removed`, a time,
// which makes them tombstones. An entry too large for NATS is {"spilled": the name of a shared file that
// holds it}.
#pragma once

#include "server/fleet/bus.h"
#include "server/store/store.h"

typedef struct LedgerEntry {
    FleetText subject;
    int64_t sequence; // of its last message; 0 if there is none
    FleetText stamp;  // when NATS stored that message; it tells apart two that had one number
    bool removed;     // it is a tombstone
    FileName spilled;
    json_t *fields; // never NULL. Members that we do not know are kept
} LedgerEntry;

typedef struct Copy {
    Index *index;
    Store *store;
    int64_t told; // how far copy_changed_jobs has got; under the database's lock
} Copy;

// Makes the index's database.
bool copy_create(Copy *copy, Error *error);

// These two are called within a transaction. The message is as JetStream gives it.
bool copy_apply(Copy *copy, const json_t *message, Pool *pool, Error *error);
bool copy_clear(Copy *copy, Error *error);

// Fills an entry whose subject is set.
bool copy_read(const Copy *copy, Pool *pool, LedgerEntry *entry, Error *error);

// The newest entry whose number is at most `sequence`, if there is one.
bool copy_read_newest(const Copy *copy, int64_t sequence, Pool *pool, LedgerEntry *entry, Error *error);

// The sequence, id and state of each job that has changed since the last call, oldest first.
bool copy_changed_jobs(Copy *copy, Rows *rows, Error *error);

// The sequence and spilled file of each tombstone that was written before then, and that nothing needs.
bool copy_old_tombstones(const Copy *copy, double before, Rows *rows, Error *error);
bool copy_forget_tombstone(Copy *copy, int64_t sequence, Error *error);

// As Keeper.names_file.
bool copy_names_file(const Copy *copy, const char *name, bool *named, Error *error);
