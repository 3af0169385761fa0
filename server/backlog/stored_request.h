// Requests and replies as the journal keeps them. A job is stored as the bytes that its client sent, so any
// later release can run it.
#pragma once

#include "server/request/request.h"

// `scene` is the one that it names, as it is now; or NULL.
bool stored_request_write(const Request *request, const Scene *scene, Output *output, Error *error);

// Routes a fresh request, which then points into `file`, and may have changed it.
bool stored_request_read(Bytes file, Request *request, Error *error);

// All of a reply but its body, as JSON.
const char *stored_reply_write(const Reply *reply, Pool *pool, Error *error);
bool stored_reply_read(const char *text, Pool *pool, Reply *reply, Error *error);
