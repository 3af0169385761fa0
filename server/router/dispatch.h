// Takes a request to its route's handler, and sees that it ends with a reply. HTTP, the backlog and the
// self-test all go the same way:
//
//     request_init, request_route, fill in the body and headers, request_start ... done ... request_clear
#pragma once

#include "server/request/request.h"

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
