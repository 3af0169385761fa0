// HTTP in front of a service. Its threads only admit, receive and send: a request that is queued has its
// connection suspended until the reply is ready.
#pragma once

#include "server/http/listener.h"
#include "server/service.h"

typedef struct Http Http;

// The listener stays the caller's.
Http *http_start(Service *service, const Listener *listener, Error *error);

// Accepts no more connections. Those that are open are still served.
void http_quiesce(Http *http);

// Once the service has drained: waits up to `seconds` for replies to go out.
void http_flush(Http *http, double seconds);

// After http_flush, and only if every request has been answered.
void http_stop(Http *http);
