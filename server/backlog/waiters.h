// Requests that wait for a job of the journal to end.
#pragma once

#include "server/request/request.h"

// A request that may wait for a job is tagged before it is queued, so that no ending can slip by.
void tag_as_waiter(Request *request, const char *id);
void wake_waiters(const Service *service, const char *id);

// The id that the request was tagged with.
const char *awaited_job(const Request *request);
