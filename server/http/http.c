#include <stdlib.h>
#include <unistd.h>

#include "kernels/values/clock.h"
#include "server/http/exchange.h"
#include "server/log.h"

// Less slows large uploads, and more slows small requests, since it is cleared for each.
enum { CONNECTION_MEMORY = 96 << 10 };

__attribute__((format(printf, 2, 0))) static void log_library(void *context, const char *format,
                                                              va_list arguments) {
    (void)context;
    char message[256];
    vsnprintf(message, sizeof message, format, arguments);
    log_line(LOG_LEVEL_DEBUG, "http: %.*s", (int)strcspn(message, "\n"), message);
}

Http *http_start(Service *service, const Listener *listener, Error *error) {
    const Settings *settings = service->settings;
    Http *http = calloc(1, sizeof *http);
    if (http) {
        http->service = service;
        http->daemon = MHD_start_daemon(
            MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG | MHD_USE_TURBO, 0,
            NULL, NULL, exchange_advance, http, MHD_OPTION_EXTERNAL_LOGGER, log_library, NULL,
            MHD_OPTION_LISTEN_SOCKET, listener->socket, MHD_OPTION_THREAD_POOL_SIZE,
            (unsigned)settings->http_threads, MHD_OPTION_CONNECTION_LIMIT,
            (unsigned)settings->max_connections, MHD_OPTION_CONNECTION_TIMEOUT,
            (unsigned)settings->idle_timeout, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
            MHD_OPTION_URI_LOG_CALLBACK, exchange_open, http, MHD_OPTION_NOTIFY_COMPLETED, exchange_close,
            http, MHD_OPTION_END);
    }
    if (!http || !http->daemon) {
        free(http);
        error_set(error, ERROR_INTERNAL, "cannot serve HTTP on %s; log-level debug says why",
                  listener->address);
        return NULL;
    }
    return http;
}

void http_quiesce(Http *http) {
    MHD_quiesce_daemon(http->daemon);
}

void http_flush(Http *http, double seconds) {
    http->stopping = true;
    for (const double until = clock_now() + seconds; http->exchanges > 0 && clock_now() < until;) {
        usleep(2000);
    }
}

void http_stop(Http *http) {
    // libmicrohttpd aborts if it is stopped with a connection suspended.
    while (http->suspended > 0) {
        usleep(1000);
    }
    MHD_stop_daemon(http->daemon);
    free(http);
}
