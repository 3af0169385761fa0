// All of facetd but its sockets: what a request (request.h) is run against.
#pragma once

#include "server/fleet/fleet.h"
#include "server/router/router.h"
#include "server/segments/segments.h"
#include "server/sessions/sessions.h"
#include "server/store/store.h"
#include "server/web/picture_cache.h"
#include "server/web/signer.h"

typedef struct Backlog Backlog;
typedef struct Metrics Metrics;

typedef struct ServiceOptions {
    const Settings *settings;
    DeviceOptions device_options;
    uint64_t seed; // of the stamps of sessions
    // Optional. A device is lost, and the process must end. It is called with the queue locked.
    void (*lost)(void *context);
    void *context;
} ServiceOptions;

typedef struct Service {
    ServiceOptions options;
    const Settings *settings;
    // Names what this build answers: its version and its pinned hashes. Every ETag depends on it.
    Digest edition;
    double started; // by clock_now
    bool spins;     // see spin.h
    Heap *heap;
    Pool pool; // for what lasts as long as the service
    Router router;
    Devices devices;
    Cache *derived[MAX_DEVICES]; // what each device has made of stored meshes
    Store store;
    Spool spool;  // for long answers
    Fleet *fleet; // NULL for a node on its own
    PictureCache *pictures;
    Signer signer; // it has no key until the daemon loads one
    Sessions *sessions;
    Segments *segments;
    Queue *queue;
    Backlog *backlog;
    Metrics *metrics;
    atomic_bool lost;
    uint64_t submitted_at_last_tending;
    unsigned idle_tendings;
} Service;

Service *service_open(const ServiceOptions *options, Error *error);

// Expires what is due, and gives memory back when idle. Call it a few times a second, from one thread.
void service_tend(Service *service);

// Takes no more requests, and gives those that it has until then. Asynchronous jobs that do not end stay in
// the journal. False if some work never stopped: then the service cannot be closed, and the process must end.
bool service_drain(Service *service, double seconds);

// After service_drain.
void service_close(Service *service);
