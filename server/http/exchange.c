#include "server/http/exchange.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

#include "kernels/base/clock.h"
#include "server/base/spin.h"
#include "server/router/dispatch.h"

enum {
    // A body's memory is taken as its bytes arrive, so a length that is only claimed costs little.
    FIRST_ROOM = 64 << 10,
    SECOND_ROOM = 1 << 20,
    THIRD_ROOM = 65 << 20, // a 256^3 volume of floats with its header, which is then never moved
    // Many clients read no reply until they have sent all. So this much of a refused body is read and
    // dropped.
    MOST_DROPPED = 64 << 20,
};

static const double LINGER_SECONDS = 200e-6;

void *exchange_open(void *untyped, const char *target, struct MHD_Connection *handle) {
    Http *http = untyped;
    Connection *connection =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    Exchange *exchange = connection ? calloc(1, sizeof *exchange + strlen(target) + TARGET_MARGIN) : NULL;
    if (exchange) {
        request_init(&exchange->request, http->service);
        exchange->http = http;
        exchange->handle = handle;
        exchange->connection = connection;
        exchange->opened = exchange->request.received;
        exchange_keep_target(exchange, target);
        http->exchanges++;
    }
    // We read the query from our copy. The library would go on to make a table of it, and when that outgrows
    // the connection's memory it never answers. So its own copy, which lies in its read buffer, is emptied.
    char *query = strchr(target, '?');
    if (query) {
        query[1] = '\0';
    }
    return exchange;
}

void exchange_close(void *untyped, struct MHD_Connection *handle, void **state,
                    enum MHD_RequestTerminationCode reason) {
    (void)handle;
    Http *http = untyped;
    Exchange *exchange = *state;
    *state = NULL;
    if (!exchange) {
        return;
    }
    // Reading the state also orders this thread after the one that answered.
    const ExchangeState last = exchange->state;
    connections_expect_request(&http->connections, exchange->connection);
    exchange_record(exchange, reason == MHD_REQUEST_TERMINATED_COMPLETED_OK);
    http->owed -= last >= EXCHANGE_QUEUED;
    http->exchanges--;
    if (last != EXCHANGE_QUEUED && last != EXCHANGE_FORSAKEN) {
        request_clear(&exchange->request);
        free(exchange);
    }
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

// A browser asks first whether another site's page may send a request. It brings no token to that.
static bool is_preflight(const Exchange *exchange) {
    return strcmp(exchange->method, "OPTIONS") == 0 && exchange->shared_with &&
           exchange_header(exchange, "Access-Control-Request-Method");
}

static bool came_by_link(const Exchange *exchange) {
    return (strcmp(exchange->method, "GET") == 0 || strcmp(exchange->method, "HEAD") == 0) &&
           is_signed_link(exchange->target);
}

// A link stands for the token, the Host and the Origin. It leaves the target as it was before it was signed.
static bool redeem_link(Exchange *exchange, Error *error) {
    LinkTerms terms;
    exchange->shared_with = "*";
    if (!signer_redeem(&exchange->http->service->signer, exchange->target, &terms, error)) {
        return false;
    }
    exchange->grant = (Grant){ROLE_RUN, terms.max_priority, "(link)"};
    exchange->request.link_expires = terms.expires;
    exchange->request.link_scene = terms.scene;
    return true;
}

static bool admit(Exchange *exchange, Error *error) {
    Request *request = &exchange->request;
    Http *http = exchange->http;
    const Caller caller = {
        .authorization = exchange_header(exchange, MHD_HTTP_HEADER_AUTHORIZATION),
        .host = exchange->authority ? exchange->authority : exchange_header(exchange, MHD_HTTP_HEADER_HOST),
        .origin = exchange_header(exchange, MHD_HTTP_HEADER_ORIGIN),
        .referrer = exchange_header(exchange, MHD_HTTP_HEADER_REFERER),
        .fetch_site = exchange_header(exchange, "Sec-Fetch-Site"),
        .fetch_user = exchange_header(exchange, "Sec-Fetch-User"),
    };
    exchange->shared_with = access_shares_with(http->access, caller.origin) ? caller.origin : NULL;
    exchange->preflight = is_preflight(exchange);
    exchange->surplus = connections_is_surplus(&http->connections, exchange->connection);
    if (exchange->preflight) {
        request->reply.status = 204;
        return true;
    }
    const bool by_link = came_by_link(exchange);
    if (by_link && !redeem_link(exchange, error)) {
        return false;
    }
    // Access comes first: a stranger is not even told which routes there are.
    const bool routed = request_route(request, exchange->method, exchange->target, error);
    const Role needed = routed ? request->route->role : ROLE_READ;
    if (!(by_link || access_check(http->access, &caller, needed, &exchange->grant, error)) || !routed ||
        !check_size(exchange, exchange->promised, error)) {
        return false;
    }
    if (request->route->executor && exchange->surplus) {
        return FAIL(error, ERROR_BUSY, "all %zu connections are in use (max-connections)",
                    http->connections.limit);
    }
    return exchange->promised <= FIRST_ROOM || !request->route->executor ||
           queue_has_room(request->service->queue, error);
}

static enum MHD_Result begin(Exchange *exchange, const char *method) {
    const char *length = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    exchange->promised = length ? strtoull(length, NULL, 10) : 0;
    exchange->method = method;
    exchange->state = EXCHANGE_RECEIVING;
    exchange_name(exchange);
    connection_expect_body(exchange->connection);
    Error error;
    if (admit(exchange, &error)) {
        return MHD_YES;
    }
    refuse(exchange, &error);
    // A reply on the first call closes the connection, and the body is never asked for.
    return exchange->promised > MOST_DROPPED || exchange_header(exchange, MHD_HTTP_HEADER_EXPECT)
               ? exchange_send(exchange)
               : MHD_YES;
}

static size_t room_for(const Exchange *exchange, size_t needed) {
    if (exchange->promised < needed) {
        return min_u64(max_u64(FIRST_ROOM, 2 * needed), exchange->http->service->settings->limits.max_upload);
    }
    return min_u64(exchange->promised, needed <= FIRST_ROOM    ? FIRST_ROOM
                                       : needed <= SECOND_ROOM ? SECOND_ROOM
                                                               : max_u64(2 * needed, THIRD_ROOM));
}

static bool keep(Exchange *exchange, const char *data, size_t size, Error *error) {
    Request *request = &exchange->request;
    const size_t needed = request->body.size + size;
    if (!check_size(exchange, needed, error)) {
        return false;
    }
    if (needed > exchange->room) {
        const size_t room = room_for(exchange, needed);
        // A new block can be one that the heap has kept warm, which saves more than a small copy costs.
        const bool afresh = exchange->room <= SECOND_ROOM;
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
    exchange->bytes_in += size;
    connections_credit(&exchange->http->connections, exchange->connection, size);
    if (exchange->state == EXCHANGE_REFUSED || exchange->preflight ||
        !route_takes_body(exchange->request.route)) {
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

// Whoever moves the exchange on from the queue resumes its connection, which happens once.
static void resume_as(Exchange *exchange, ExchangeState state) {
    Http *http = exchange->http;
    struct MHD_Connection *handle = exchange->handle;
    if (atomic_compare_exchange_strong(&exchange->state, &(ExchangeState){EXCHANGE_QUEUED}, state)) {
        MHD_resume_connection(handle);
        http->suspended--;
    }
}

static void resume(Request *request) {
    Exchange *exchange = CONTAINER_OF(request, Exchange, request);
    if (!atomic_compare_exchange_strong(&exchange->state, &(ExchangeState){EXCHANGE_STARTED},
                                        EXCHANGE_ANSWERED)) {
        resume_as(exchange, EXCHANGE_ANSWERED);
    }
}

void exchange_forsake(void *exchange) {
    resume_as(exchange, EXCHANGE_FORSAKEN);
}

// The library does not watch a connection that is suspended.
static bool has_hung_up(Task *task) {
    struct pollfd watched = {.fd = CONTAINER_OF(task, Exchange, request.task)->socket, .events = POLLRDHUP};
    return poll(&watched, 1, 0) > 0;
}

// A small request with the daemon to itself is likely to be answered before this thread could sleep and wake.
static void linger(const Exchange *exchange) {
    const Http *http = exchange->http;
    const double until = exchange->request.received + LINGER_SECONDS;
    while (http->service->spins && exchange->state == EXCHANGE_STARTED && http->exchanges == 1 &&
           clock_now() < until) {
        spin_once();
    }
}

static enum MHD_Result await_reply(Exchange *exchange) {
    linger(exchange);
    if (exchange->state == EXCHANGE_ANSWERED) {
        exchange->http->suspended--;
        return exchange_send(exchange);
    }
    MHD_suspend_connection(exchange->handle);
    connection_await_reply(exchange->connection, exchange);
    if (!atomic_compare_exchange_strong(&exchange->state, &(ExchangeState){EXCHANGE_STARTED},
                                        EXCHANGE_QUEUED)) {
        MHD_resume_connection(exchange->handle);
        exchange->http->suspended--;
    }
    return MHD_YES;
}

static bool read_headers(Exchange *exchange, Error *error) {
    Request *request = &exchange->request;
    if (!exchange_list(exchange, MHD_HTTP_HEADER_IF_NONE_MATCH, &request->if_none_match, error)) {
        return false;
    }
    if (request->link_expires > 0) {
        return true; // no other header has a say in what a link does
    }
    request->content_type = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE);
    request->idempotency_key = exchange_header(exchange, "Idempotency-Key");
    if (exchange->connection->is_unix && !exchange_header(exchange, "X-Forwarded-For")) {
        request->peer = &exchange->connection->peer;
    }
    request->segment_offer = exchange_header(exchange, "Facetd-Segments");
    const char *preferences, *caching;
    const bool ok = exchange_list(exchange, "Prefer", &preferences, error) &&
                    exchange_list(exchange, MHD_HTTP_HEADER_IF_MATCH, &request->if_match, error) &&
                    exchange_list(exchange, MHD_HTTP_HEADER_CACHE_CONTROL, &caching, error);
    request->skips_cache =
        ok && caching && (strcasestr(caching, "no-cache") || strcasestr(caching, "no-store"));
    request->respond_async = ok && preferences && strcasestr(preferences, "respond-async");
    return ok;
}

static enum MHD_Result dispatch(Exchange *exchange) {
    Request *request = &exchange->request;
    Error error;
    if (!read_headers(exchange, &error)) {
        refuse(exchange, &error);
        return exchange_send(exchange);
    }
    request->max_priority = exchange->grant.max_priority;
    request->received = clock_now();
    if (!request->route->executor) {
        request_answer(request);
        return exchange_send(exchange);
    }
    exchange->http->suspended++;
    if (exchange->http->stopping) {
        exchange->http->suspended--;
        refuse(exchange, &(Error){ERROR_NOT_READY, "the daemon is stopping"});
        return exchange_send(exchange);
    }
    exchange->socket = exchange->connection->socket;
    exchange->http->owed++;
    request->done = resume;
    request->task.abandoned = has_hung_up;
    exchange->state = EXCHANGE_STARTED;
    request_start(request);
    return await_reply(exchange);
}

enum MHD_Result exchange_advance(void *http, struct MHD_Connection *handle, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **state) {
    (void)http, (void)handle, (void)path, (void)version;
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
    if (exchange->state == EXCHANGE_RECEIVING && !exchange->preflight) {
        return dispatch(exchange);
    }
    return exchange->state == EXCHANGE_QUEUED ? MHD_YES : exchange_send(exchange);
}
