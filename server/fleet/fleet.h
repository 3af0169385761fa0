// Many nodes as one service. They share a directory of files, and two JetStream streams: the ledger, with the
// last word on each record and job, and a work queue. docs/internals/fleet.md has the design.
#pragma once

#include "server/settings/settings.h"
#include "server/store/store.h"

typedef struct Fleet Fleet;

// Sets the store's index, which owns the fleet. A NATS or a directory that is only away is no error.
Fleet *fleet_open(const Settings *settings, Store *store, Error *error);

// Called on the fleet's thread.
typedef struct FleetWatcher {
    void (*job_changed)(void *context, const char *id, int64_t revision, bool ended);
    void (*work_may_wait)(void *context);
    json_t *(*describe_node)(void *context); // a new object, with `jobs`: their progress by id
    void *context;
} FleetWatcher;

// From now on it follows the ledger, and does its share of the housekeeping.
bool fleet_start(Fleet *fleet, const FleetWatcher *watcher, Error *error);

// The watcher is not called again. It takes NULL.
void fleet_stop(Fleet *fleet);

// These never wait.
json_t *fleet_describe(Fleet *fleet);
double fleet_progress(Fleet *fleet, const char *job_id);
uint64_t fleet_rollbacks(const Fleet *fleet); // how often this node has found that the ledger went back
