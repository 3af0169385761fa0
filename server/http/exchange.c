#include "server/http/exchange.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

#include "kernels/values/clock.h"
#include "server/request.h"

enum {
    // A body's memory is taken as its bytes arrive, so a length that is only claimed costs little.
    FIRST_ROOM = 64 << 10,
    SECOND_ROOM = 64 << 20,
    // Many clients read no reply until they have sent all. So this much of a refused body is read and
    // dropped.
    MOST_DROPPED = 64 << 20,
};

typedef enum ExchangeState {
    EXCHANGE_OPENED,
    EXCHANGE_RECEIVING,
    EXCHANGE_REFUSED,
    EXCHANGE_QUEUED,
    EXCHANGE_ANSWERED
} ExchangeState;

typedef struct Exchange {
    Request request; // first, so that the queue's callbacks find the exchange
    Http *http;
    struct MHD_Connection *connection;
    int socket;
    _Atomic ExchangeState state;
    uint64_t promised; // Content-Length, or 0
    uint64_t dropped;
    uint8_t *body;
    size_t room;
    char target[]; // as it came: the library's own copy has been unescaped
} Exchange;

void *exchange_open(void *untyped, const char *target, struct MHD_Connection *connection) {
    Http *http = untyped;
    Exchange *exchange = calloc(1, sizeof *exchange + strlen(target) + 1);
    if (exchange) {
        request_init(&exchange->request, http->service);
        exchange->http = http;
        exchange->connection = connection;
        memcpy(exchange->target, target, strlen(target) + 1);
        http->exchanges++;
    }
    return exchange;
}

void exchange_close(void *http, struct MHD_Connection *connection, void **state,
                    enum MHD_RequestTerminationCode reason) {
    (void)connection, (void)reason;
    Exchange *exchange = *state;
    *state = NULL;
    // Reading the state also orders this thread after the one that answered.
    if (exchange && exchange->state != EXCHANGE_QUEUED) {
        request_clear(&exchange->request);
        free(exchange);
        ((Http *)http)->exchanges--;
    }
}

static const char *header(const Exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

// ---- Sending.

static struct MHD_Response *response_of(const Output *body, Pool *pool) {
    if (body->spooled) {
        const int file = fcntl(body->file, F_DUPFD_CLOEXEC, 0);
        return file < 0 ? NULL : MHD_create_response_from_fd64(body->size, file);
    }
    struct MHD_IoVec *pieces = pool_alloc(pool, body->piece_count, sizeof *pieces, &(Error){0});
    for (size_t piece = 0; pieces && piece < body->piece_count; piece++) {
        pieces[piece] = (struct MHD_IoVec){body->pieces[piece].data, body->pieces[piece].size};
    }
    return pieces ? MHD_create_response_from_iovec(pieces, (unsigned)body->piece_count, NULL, NULL) : NULL;
}

static enum MHD_Result send_reply(Exchange *exchange) {
    const Reply *reply = &exchange->request.reply;
    struct MHD_Response *response = response_of(&reply->body, &exchange->request.problem_pool);
    if (!response) {
        return MHD_NO;
    }
    if (reply->media_type) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->media_type);
    }
    for (const Header *own = reply->headers; own < reply->headers + reply->header_count; own++) {
        MHD_add_response_header(response, own->name, own->value);
    }
    const enum MHD_Result queued = MHD_queue_response(exchange->connection, reply->status, response);
    MHD_destroy_response(response);
    return queued;
}

// ---- Receiving.

static void refuse(Exchange *exchange, const Error *why) {
    pool_free(&exchange->request.pool, exchange->body);
    exchange->body = NULL;
    request_fail(&exchange->request, why);
    exchange->state = EXCHANGE_REFUSED;
}

static bool check_size(const Exchange *exchange, uint64_t size, Error *error) {
    const uint64_t limit = exchange->http->service->settings->limits.max_upload;
    return size <= limit ||
           FAIL(error, ERROR_TOO_LARGE,
                "the body has at least %" PRIu64 " bytes; the limit is %" PRIu64 " (max-upload)", size,
                limit);
}

static enum MHD_Result begin(Exchange *exchange, const char *method) {
    Request *request = &exchange->request;
    const char *length = header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    exchange->promised = length ? strtoull(length, NULL, 10) : 0;
    exchange->state = EXCHANGE_RECEIVING;
    Error error;
    if (request_route(request, method, exchange->target, &error) &&
        check_size(exchange, exchange->promised, &error) &&
        (exchange->promised <= FIRST_ROOM || !request->route->lane ||
         queue_has_room(request->service->queue, &error))) {
        return MHD_YES;
    }
    refuse(exchange, &error);
    // A reply on the first call closes the connection, and the body is never asked for.
    return exchange->promised > MOST_DROPPED || header(exchange, MHD_HTTP_HEADER_EXPECT)
               ? send_reply(exchange)
               : MHD_YES;
}

static bool keep(Exchange *exchange, const char *data, size_t size, Error *error) {
    Request *request = &exchange->request;
    const size_t needed = request->body.size + size;
    if (!check_size(exchange, needed, error)) {
        return false;
    }
    if (needed > exchange->room) {
        const bool promise_holds = exchange->promised >= needed;
        const size_t next =
            needed <= FIRST_ROOM ? FIRST_ROOM : max_u64(2 * needed, promise_holds ? SECOND_ROOM : 0);
        const size_t room =
            min_u64(next, promise_holds ? exchange->promised : request->service->settings->limits.max_upload);
        // A new block can be one that the heap has kept warm, which saves more than a small copy costs.
        const bool afresh = exchange->room <= FIRST_ROOM;
        uint8_t *body = pool_resize(&request->pool, afresh ? NULL : exchange->body, room, 1, error);
        if (!body) {
            return false;
        }
        if (afresh && exchange->body) {
            memcpy(body, exchange->body, request->body.size);
            pool_free(&request->pool, exchange->body);
        }
        exchange->body = body;
        exchange->room = room;
    }
    memcpy(exchange->body + request->body.size, data, size);
    request->body = bytes_of(exchange->body, needed);
    return true;
}

static enum MHD_Result receive(Exchange *exchange, const char *data, size_t size) {
    if (exchange->state == EXCHANGE_REFUSED || !route_takes_body(exchange->request.route)) {
        exchange->dropped += size;
        return exchange->dropped <= max_u64(MOST_DROPPED, exchange->promised) ? MHD_YES : MHD_NO;
    }
    Error error;
    if (!keep(exchange, data, size, &error)) {
        refuse(exchange, &error);
    }
    return MHD_YES;
}

// ---- Waiting.

static void resume(Request *request) {
    Exchange *exchange = (Exchange *)request;
    Http *http = exchange->http;
    struct MHD_Connection *connection = exchange->connection;
    exchange->state = EXCHANGE_ANSWERED;
    MHD_resume_connection(connection);
    http->suspended--;
}

// The library does not watch a connection that is suspended.
static bool has_hung_up(Task *task) {
    struct pollfd watched = {.fd = ((const Exchange *)task)->socket, .events = POLLRDHUP};
    return poll(&watched, 1, 0) > 0;
}

static enum MHD_Result dispatch(Exchange *exchange) {
    Request *request = &exchange->request;
    const char *preferences = header(exchange, "Prefer");
    request->content_type = header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE);
    request->if_none_match = header(exchange, MHD_HTTP_HEADER_IF_NONE_MATCH);
    request->idempotency_key = header(exchange, "Idempotency-Key");
    request->respond_async = preferences && strcasestr(preferences, "respond-async");
    request->received = clock_now();
    if (!request->route->lane) {
        request_answer(request);
        return send_reply(exchange);
    }
    exchange->http->suspended++;
    if (exchange->http->stopping) {
        exchange->http->suspended--;
        refuse(exchange, &(Error){ERROR_NOT_READY, "the daemon is stopping"});
        return send_reply(exchange);
    }
    exchange->socket =
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    exchange->state = EXCHANGE_QUEUED;
    request->done = resume;
    request->task.abandoned = has_hung_up;
    MHD_suspend_connection(exchange->connection);
    request_start(request);
    return MHD_YES;
}

enum MHD_Result exchange_advance(void *http, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **state) {
    (void)http, (void)connection, (void)path, (void)version;
    Exchange *exchange = *state;
    if (!exchange) {
        return MHD_NO;
    }
    if (exchange->state == EXCHANGE_OPENED) {
        return begin(exchange, method);
    }
    if (*upload_size > 0) {
        const size_t size = *upload_size;
        *upload_size = 0;
        return receive(exchange, upload, size);
    }
    if (exchange->state == EXCHANGE_RECEIVING) {
        return dispatch(exchange);
    }
    return exchange->state == EXCHANGE_QUEUED ? MHD_YES : send_reply(exchange);
}
