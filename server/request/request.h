// A request and its reply, as plain data. HTTP, the backlog and the self-test each make their own. The router
// (router/dispatch.h) takes it to a handler, the runner runs it as a job, and the backlog keeps it for later.
#pragma once

#include "protocol/requests/input.h"
#include "server/base/container.h"
#include "server/request/reply.h"
#include "server/request/route.h"
#include "server/service/service.h"

// Seconds that a job spent on each part of its life.
typedef struct Timing {
    double queue, decode, compute, encode;
} Timing;

struct Request {
    Task task;
    Service *service;
    Pool pool; // the request's and the reply's

    // Set by request_route.
    const char *method, *target;
    const char *query;                  // the end of the target
    const char *names[MOST_PATH_NAMES]; // what stood for each {name} of the route's path
    const Route *route;

    // Set by whoever makes the request. The texts may be NULL.
    Bytes body; // with an idempotency key, a block of `pool`: it may be freed before the reply
    const char *content_type, *if_match, *if_none_match, *idempotency_key;
    const char *segment_offer; // the header Facetd-Segments
    const struct ucred *peer;  // the process that asks, if it is at the other end of a Unix socket
    bool respond_async;
    bool skips_cache;          // its picture is drawn, even if the cache has it
    double link_expires;       // if it came by a signed link, by clock_calendar; or 0
    Digest link_scene;         // the version of the scene that such a link was made for
    int max_priority;          // a job that asks for a higher one gets this
    bool replayed;             // it comes from the journal, which has its priority and deadline
    const Scene *frozen_scene; // in place of the scene that it names
    void (*done)(
        Request *request); // on any thread, perhaps within request_start. The request may then be cleared
    void *owner;

    // The route's.
    Input input;
    void *params, *state;
    Session *session;
    const struct Deferral *deferral; // what takes the job, if it is to run later (runner/runner.h)
    Digest job_id;                   // of such a job
    void (*conclude)(
        Request *request); // called when its task ends, however it does; it may change task.error
    bool parks;            // the handler wants it parked, until its deadline or a stop of its tag

    Reply reply;
    Pool problem_pool; // outside the budget, so that a lack of memory can be told
    double received;   // by clock_now
    Timing timing;
    int device; // that ran it, or ANY_DEVICE
};

void request_init(Request *request, Service *service);
void request_clear(Request *request);

static inline Request *request_of_task(Task *task) {
    return CONTAINER_OF(task, Request, task);
}

// Fails for a request that cannot have segments. `pool` will hold those that it uses.
bool request_segment_user(const Request *request, Pool *pool, SegmentUser *user, Error *error);

// Whether a name may be that of a scene or a session.
bool check_name(const char *name, const char *noun, Error *error);
