// HTTP in front of a service. Its threads only admit, receive and send: a request that is queued has its
// connection suspended until the reply is ready.
#pragma once

#include "server/access/access.h"
#include "server/http/listener.h"
#include "server/http/tls.h"
#include "server/service/service.h"

typedef struct Http Http;

// All three stay the caller's, and must outlast it.
Http *http_start(Service *service, const Listener *listener, const Access *access, Error *error);

// Before the service drains. From now on each reply closes its connection. If the sockets will serve the next
// process, it leaves new connections to that one, and gives those that it has a moment to get a request in.
void http_part(Http *http);

// Once the service has drained, or failed to: answers whoever still waits for a job, and waits up to
// `seconds` for the replies to go out.
void http_flush(Http *http, double seconds);

// After http_flush, and only if the service drained.
void http_stop(Http *http);
