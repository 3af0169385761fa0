// A request on its way through the service. HTTP, the backlog and the self-test each make their own:
//
//     request_init, request_route, fill in the body and headers, request_start ... done ... request_clear
#pragma once

#include "protocol/requests/input.h"
#include "server/request/reply.h"
#include "server/service/service.h"

// Seconds that a job spent on each part of its life.
typedef struct Timing {
    double queue, decode, compute, encode;
} Timing;

struct Request {
    Task task; // first, so that the queue's callbacks find the request
    Service *service;
    Pool pool; // the request's and the reply's

    // Set by request_route.
    const char *method, *target;
    const char *query;                  // the end of the target
    const char *names[MOST_PATH_NAMES]; // what stood for each {name} of the route's path
    const Route *route;

    // Set by whoever makes the request. The texts may be NULL.
    Bytes body; // with an idempotency key, a block of `pool`: it may be freed before the reply
    const char *content_type, *if_none_match, *idempotency_key;
    bool respond_async;
    bool replayed;             // it comes from the journal, which has its priority and deadline
    const Scene *frozen_scene; // in place of the scene that it names
    void (*done)(
        Request *request); // on any thread, perhaps within request_start. The request may then be cleared
    void *owner;

    // The route's.
    Input input;
    void *params, *state;
    Session *session;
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

// `target` is a path and a query, still escaped. Both texts must outlast the request.
bool request_route(Request *request, const char *method, const char *target, Error *error);

// Answers a request whose route has no executor, on this thread and without `done`.
void request_answer(Request *request);

// Any other is queued.
void request_start(Request *request);

// Starts it, and waits for the reply. It sets `done`.
void request_await(Request *request);

// Makes the reply a problem document.
void request_fail(Request *request, const Error *error);

// For a route's `prepare`: the request waits for its turn on the session that its path names.
bool request_enter_session(Request *request, const SessionKind *kind, Error *error);

// Whether a name may be that of a scene or a session.
bool check_name(const char *name, const char *noun, Error *error);
