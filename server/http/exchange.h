// One request and its reply on a connection: libmicrohttpd's callbacks. Private to this folder.
#pragma once

#include <microhttpd.h>

#include "server/http/http.h"

struct Http {
    Service *service;
    struct MHD_Daemon *daemon;
    atomic_size_t exchanges; // begun and not yet completed
    atomic_size_t suspended;
    atomic_bool stopping; // no connection may be suspended any more
};

void *exchange_open(void *http, const char *target, struct MHD_Connection *connection);
enum MHD_Result exchange_advance(void *http, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **state);
void exchange_close(void *http, struct MHD_Connection *connection, void **state,
                    enum MHD_RequestTerminationCode reason);
