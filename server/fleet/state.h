// What the files of this folder share.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "server/fleet/bus.h"
#include "server/fleet/fleet.h"

enum { LONGEST_FLEET_NAME = 32, FLEET_TEXT_SIZE = 128 };

typedef struct FleetText {
    char text[FLEET_TEXT_SIZE];
} FleetText;

// A job that this node has taken from the work queue, and must keep acknowledging.
typedef struct Lease {
    LIST_ENTRY(Lease) among_all;
    int64_t claim;
    Delivery delivery; // its receipt
} Lease;

struct Fleet {
    Index index; // first
    const Settings *settings;
    Store *store;
    Bus *bus;
    Digest node;
    FleetText ledger_stream, queue_stream, news_subject;
    bool joined;                    // the streams are known to be there
    _Atomic double next_collection; // by clock_now

    // How far the copy of the ledger has got. Under the database's lock.
    int64_t sequence;
    double current_as_of; // by clock_now

    // While it is false, requests fail at once and only the fleet's thread tries NATS.
    atomic_bool reachable;
    atomic_bool copy_is_suspect;
    atomic_bool stopping; // set under the lock

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t news, stopped;
    Error trouble; // why it is not reachable
    bool nudged;
    LIST_HEAD(, Lease) leases;
    json_t *nodes; // what each last said, by id

    size_t thread_count;
    pthread_t threads[2]; // one follows the ledger, and one collects
    FleetWatcher watcher;
};

FleetText fleet_text(const char *format, ...) PRINTF_LIKE(1);

// ---- setup.c

// Makes sure of the streams, and that they belong with the shared directory. ERROR_NOT_READY may pass.
bool fleet_join(Fleet *fleet, Error *error);

// ---- ledger.c

// An entry is a JSON object: a record or a job, as ledger.c says. Members that we do not know are kept.
typedef struct LedgerEntry {
    FleetText subject;
    int64_t sequence; // of its last message; 0 if there is none
    bool removed;     // that is a tombstone
    json_t *fields;   // never NULL
} LedgerEntry;

// From the copy. `kind` is a collection's name, or "jobs".
bool ledger_get(Fleet *fleet, const char *kind, const char *name, Pool *pool, LedgerEntry *entry,
                Error *error);

// Writes the entry with `changes`, whose reference it takes, unless another write came first.
bool ledger_put(Fleet *fleet, LedgerEntry *entry, json_t *changes, Pool *pool, bool *stale, Error *error);

// It gives up when the fleet is stopping.
bool ledger_collect(Fleet *fleet, Error *error);

// ---- copy.c

bool copy_create(Fleet *fleet, Error *error);

// As Keeper.catch_up. With `insist` it tries even when NATS has been out of reach.
bool copy_catch_up(Fleet *fleet, double since, bool insist, Error *error);

// Fills an entry whose subject is set.
bool copy_read(Fleet *fleet, Pool *pool, LedgerEntry *entry, Error *error);

// Tells the watcher of the jobs that changed after `*told`, which moves on.
bool copy_tell_jobs(Fleet *fleet, int64_t *told, Error *error);

// ---- keeper.c

extern const Keeper FLEET_KEEPER;

// Tells the work queue that this node's jobs are still running. Returns how many they are.
size_t keeper_renew_leases(Fleet *fleet);

// ---- fleet.c

void fleet_close(Index *index);
void fleet_note_trouble(Fleet *fleet, const Error *trouble);
bool fleet_is_reachable(Fleet *fleet, Error *error);
