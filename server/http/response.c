// A reply as libmicrohttpd's response, with the headers that every route has.
#include <fcntl.h>

#include "server/http/exchange.h"

static const Header PREFLIGHT_HEADERS[] = {
    {"Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, DELETE"},
    {"Access-Control-Allow-Headers",
     "Authorization, Cache-Control, Content-Encoding, Content-Type, Idempotency-Key, "
     "If-Match, If-None-Match, Prefer, X-Request-Id"},
    {"Access-Control-Allow-Private-Network", "true"},
    {"Access-Control-Max-Age", "7200"},
};

// NOLINTNEXTLINE(readability-non-const-parameter): the library's type
static ssize_t read_nothing(void *context, uint64_t position, char *buffer, size_t room) {
    (void)context, (void)position, (void)buffer, (void)room;
    return MHD_CONTENT_READER_END_OF_STREAM;
}

// With no length the library would choose chunks, and 0.9.75 sends the last chunk even after a HEAD. This way
// it closes the connection instead.
static struct MHD_Response *unsized_response(void) {
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 1, read_nothing, NULL, NULL);
    if (response) {
        MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
    }
    return response;
}

static struct MHD_Response *response_of(const Reply *reply, Pool *pool) {
    const Output *body = &reply->body;
    if (reply->unsized) {
        return unsized_response();
    }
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

static void add_headers(struct MHD_Response *response, const Header *headers, size_t count) {
    for (const Header *header = headers; header < headers + count; header++) {
        if (header->value) {
            MHD_add_response_header(response, header->name, header->value);
        }
    }
}

// File descriptors travel with some bytes, and the library cannot attach them to its own. So they go just
// before the reply, with an interim response, which every HTTP client skips.
static bool send_grant(int socket, const SegmentGrant *grant) {
    static const char INTERIM[] = "HTTP/1.1 100 Continue\r\n\r\n";
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof grant->files)];
    } control = {0};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof grant->files), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(control.room + CMSG_LEN(0), grant->files, sizeof grant->files);
    const struct msghdr message = {.msg_iov = &(struct iovec){(void *)INTERIM, strlen(INTERIM)},
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = sizeof control};
    return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)strlen(INTERIM);
}

static enum MHD_Result send_reply(Exchange *exchange, const Reply *reply, Pool *pool) {
    if (reply->grant && !send_grant(exchange->connection->socket, reply->grant)) {
        return MHD_NO;
    }
    struct MHD_Response *response = response_of(reply, pool);
    if (!response) {
        return MHD_NO;
    }
    const Http *http = exchange->http;
    const char *origin = exchange->shared_with;
    // In a crowd this gives others a turn, and is cleaner than closing the connection later, unannounced.
    const bool is_last = exchange->surplus || http->parting || connections_crowded(&http->connections);
    const Header common[] = {
        {"Content-Type", reply->media_type},
        {"X-Request-Id", exchange->id},
        {"X-Content-Type-Options", "nosniff"},
        {"Connection", is_last ? "close" : NULL},
        {"WWW-Authenticate", reply->status == 401 ? "Bearer realm=\"facetd\"" : NULL},
        {"Vary", http->service->settings->allowed_origins[0] ? "Origin" : NULL},
        {"Access-Control-Allow-Origin", origin},
        {"Access-Control-Expose-Headers", origin ? "*" : NULL},
        {"Timing-Allow-Origin", origin},
        {"Cross-Origin-Resource-Policy", origin && *origin == '*' ? "cross-origin" : NULL},
    };
    add_headers(response, common, COUNT_OF(common));
    add_headers(response, PREFLIGHT_HEADERS, exchange->preflight ? COUNT_OF(PREFLIGHT_HEADERS) : 0);
    add_headers(response, reply->headers, reply->header_count);
    exchange->status = reply->status;
    exchange->bytes_out = strcmp(exchange->method, "HEAD") == 0 ? 0 : reply->body.size;
    connections_expect_reading(&exchange->http->connections, exchange->connection, exchange->bytes_out);
    const enum MHD_Result queued = MHD_queue_response(exchange->handle, reply->status, response);
    MHD_destroy_response(response);
    return queued;
}

enum MHD_Result exchange_send(Exchange *exchange) {
    Request *request = &exchange->request;
    if (exchange->state != EXCHANGE_FORSAKEN) {
        exchange->problem = request->task.error.code;
        return send_reply(exchange, &request->reply, &request->problem_pool);
    }
    // This pool is left to the end of the process, as the exchange is.
    Pool pool = {0};
    Reply reply = {.body = {.pool = &pool}};
    const Error why =
        exchange->http->service->lost
            ? (Error){ERROR_DEVICE_FAULT, "the device hung (hang-timeout), and the daemon is restarting"}
            : (Error){ERROR_NOT_READY, "the daemon is stopping, and the job did not end in time"};
    exchange->problem = why.code;
    reply_problem(&reply, &why);
    return send_reply(exchange, &reply, &pool);
}
