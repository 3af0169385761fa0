#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kernels/base/clock.h"
#include "server/base/digest.h"
#include "server/base/log.h"
#include "server/http/exchange.h"

enum {
    // Less slows large uploads, and more slows small requests, since it is cleared for each.
    CONNECTION_MEMORY = 128 << 10,
    // Sockets past max-connections, on which clients are told to come back.
    SPARE_CONNECTIONS = 128,
    // For the store, the devices and the importer.
    OTHER_FILES = 256,
    POLL_MICROSECONDS = 2000,
};

static const char TLS_VERSIONS[] = "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2";
static const double LIVELY_SECONDS = 0.5, PARTING_SECONDS = 2, LAST_REQUEST_SECONDS = 1;

__attribute__((format(printf, 2, 0))) static void log_library(void *context, const char *format,
                                                              va_list arguments) {
    (void)context;
    char message[256];
    vsnprintf(message, sizeof message, format, arguments);
    log_line(LOG_LEVEL_DEBUG, "http: %.*s", (int)strcspn(message, "\n"), message);
}

// Clients must not be able to take the files that the store needs.
static size_t connection_limit(const Settings *settings) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    const size_t most = files.rlim_cur - min_u64(SPARE_CONNECTIONS + OTHER_FILES, files.rlim_cur / 2);
    if (most < settings->max_connections) {
        log_line(LOG_LEVEL_WARNING, "the limit on open files leaves room for only %zu connections", most);
    }
    return min_u64(most, settings->max_connections);
}

static struct MHD_Daemon *start_library(Http *http, bool secure) {
    const Settings *settings = http->service->settings;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_THREAD_POOL_SIZE, settings->http_threads > 1 ? (intptr_t)settings->http_threads : 0,
         NULL},
        {MHD_OPTION_CONNECTION_LIMIT, INT_MAX, NULL}, // the acceptor keeps ours
        {MHD_OPTION_CONNECTION_TIMEOUT, connections_longest_silence(settings), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, true, NULL},
        {secure ? MHD_OPTION_HTTPS_CERT_CALLBACK2 : MHD_OPTION_END, 0, tls_retrieve},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)TLS_VERSIONS},
        {MHD_OPTION_END, 0, NULL},
    };
    return MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_NO_LISTEN_SOCKET |
                                MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG | MHD_USE_TURBO |
                                (secure ? MHD_USE_TLS : 0),
                            0, NULL, NULL, exchange_advance, http,                          //
                            MHD_OPTION_EXTERNAL_LOGGER, log_library, NULL,                  //
                            MHD_OPTION_NOTIFY_CONNECTION, acceptor_notify, &http->acceptor, //
                            MHD_OPTION_URI_LOG_CALLBACK, exchange_open, http,               //
                            MHD_OPTION_NOTIFY_COMPLETED, exchange_close, http,              //
                            MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

Http *http_start(Service *service, const Listener *listener, const Access *access, Error *error) {
    Http *http = malloc(sizeof *http);
    if (!http) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    const size_t limit = connection_limit(service->settings);
    *http = (Http){
        .service = service,
        .access = access,
        .acceptor = {listener, &http->connections, .ceiling = limit + SPARE_CONNECTIONS},
        .id_prefix = (uint32_t)random_number(),
    };
    connections_init(&http->connections, service->settings, limit, &service->metrics->connections);
    // A Unix socket never has TLS, which could not carry file descriptors.
    Acceptor *acceptor = &http->acceptor;
    acceptor->unix_daemon = start_library(http, false);
    acceptor->tcp_daemon = tls_is_on(service->settings) ? start_library(http, true) : acceptor->unix_daemon;
    const bool started = (acceptor->unix_daemon && acceptor->tcp_daemon) ||
                         FAIL(error, ERROR_INTERNAL, "cannot serve HTTP; log-level debug says why");
    if (!started || !acceptor_start(acceptor, error)) {
        http_stop(http);
        return NULL;
    }
    return http;
}

void http_part(Http *http) {
    const bool has_heir = http->acceptor.listener->inherited;
    if (has_heir) {
        acceptor_stop(&http->acceptor);
    }
    http->parting = true;
    const double until = clock_now() + PARTING_SECONDS;
    while (has_heir && !http->service->lost && clock_now() < until &&
           (http->acceptor.arriving > 0 || connections_any_lively(&http->connections, LIVELY_SECONDS))) {
        usleep(POLL_MICROSECONDS);
    }
}

void http_flush(Http *http, double seconds) {
    http->stopping = true;
    if (queue_counts(http->service->queue).running > 0) {
        connections_visit_awaited(&http->connections, exchange_forsake);
    }
    const double start = clock_now();
    while (http->exchanges > 0 && clock_now() - start < (http->owed > 0 ? seconds : LAST_REQUEST_SECONDS)) {
        usleep(POLL_MICROSECONDS);
    }
}

void http_stop(Http *http) {
    acceptor_stop(&http->acceptor);
    // libmicrohttpd aborts if it is stopped with a connection suspended.
    while (http->suspended > 0) {
        usleep(POLL_MICROSECONDS);
    }
    if (http->acceptor.unix_daemon != http->acceptor.tcp_daemon) {
        MHD_stop_daemon(http->acceptor.unix_daemon);
    }
    MHD_stop_daemon(http->acceptor.tcp_daemon);
    free(http);
}
