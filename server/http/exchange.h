// One request and its reply on a connection. Private to this folder.
#pragma once

#include <microhttpd.h>

#include "server/http/acceptor.h"
#include "server/http/http.h"
#include "server/request/request.h"

enum { LONGEST_REQUEST_ID = 64 };

struct Http {
    Service *service;
    const Access *access;
    Connections connections;
    Acceptor acceptor;
    uint32_t id_prefix; // sets this process's request ids apart from others'
    _Atomic uint64_t ids;
    atomic_size_t exchanges; // begun and not yet completed
    atomic_size_t owed;      // those of them that went to the queue
    atomic_size_t suspended;
    atomic_bool parting;  // each reply closes its connection
    atomic_bool stopping; // no connection may be suspended any more
};

typedef enum ExchangeState {
    EXCHANGE_OPENED,
    EXCHANGE_RECEIVING,
    EXCHANGE_REFUSED,
    EXCHANGE_STARTED, // in the queue, but not yet suspended
    EXCHANGE_QUEUED,
    EXCHANGE_ANSWERED,
    EXCHANGE_FORSAKEN, // a worker that hangs has the request, so it is answered without being touched or
                       // freed
} ExchangeState;

typedef struct Exchange {
    Request request;
    Http *http;
    struct MHD_Connection *handle;
    Connection *connection;
    int socket;
    _Atomic ExchangeState state;
    const char *method;      // NULL until the headers are in
    const char *shared_with; // the Origin, if CORS lets it read the reply
    Grant grant;
    bool preflight;
    bool surplus;      // its connection came when there was no room
    uint64_t promised; // Content-Length, or 0
    uint64_t dropped;
    uint8_t *body;
    size_t room;

    // For the log and the metrics.
    char id[LONGEST_REQUEST_ID + 1];
    double opened;
    unsigned status; // 0 until there is a reply
    ErrorCode problem;
    uint64_t bytes_in, bytes_out;

    const char *authority; // of a target in absolute form, where it stands for Host; or NULL
    char target[]; // the path and query as they came, since the library unescapes its own; then the authority
} Exchange;

// ---- head.c: the request's target and headers.

// Fills `target` and `authority`. The exchange must have this much room after it, beyond the target's length.
enum { TARGET_MARGIN = 2 };
void exchange_keep_target(Exchange *exchange, const char *target);

// The header's first value, or NULL.
const char *exchange_header(const Exchange *exchange, const char *name);

// For a header whose value is a list: all its lines, joined with commas in the request's pool; or NULL.
bool exchange_list(Exchange *exchange, const char *name, const char **list, Error *error);

// ---- exchange.c: libmicrohttpd's callbacks, which admit, receive and wait. Each is given the Http.

void *exchange_open(void *untyped, const char *target, struct MHD_Connection *handle);
enum MHD_Result exchange_advance(void *http, struct MHD_Connection *handle, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **state);
void exchange_close(void *untyped, struct MHD_Connection *handle, void **state,
                    enum MHD_RequestTerminationCode reason);

// From any thread, before the process exits: answers an exchange whose job may never end.
void exchange_forsake(void *exchange);

// ---- response.c

enum MHD_Result exchange_send(Exchange *exchange);

// ---- record.c

// Gives it the id that the client or a proxy chose, or a new one.
void exchange_name(Exchange *exchange);

// Its line in the log, and its share of the metrics.
void exchange_record(const Exchange *exchange, bool completed);
