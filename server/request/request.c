#include "server/request/request.h"

#include "kernels/base/clock.h"

void request_init(Request *request, Service *service) {
    *request = (Request){
        .task = {.terms = {.priority = DEFAULT_PRIORITY, .device = ANY_DEVICE}},
        .service = service,
        .max_priority = PRIORITY_COUNT - 1,
        .pool = {.heap = service->heap, .passing = true},
        .reply = {.body = {.pool = &request->pool}},
        .received = clock_now(),
        .device = ANY_DEVICE,
    };
}

void request_clear(Request *request) {
    pool_clear(&request->pool);
    pool_clear(&request->problem_pool);
}

bool request_segment_user(const Request *request, Pool *pool, SegmentUser *user, Error *error) {
    *user = (SegmentUser){request->service->segments, request->peer, pool};
    return request->peer || FAIL(error, ERROR_INVALID,
                                 "segments are only for a client on a Unix socket, with no proxy between");
}

bool check_name(const char *name, const char *noun, Error *error) {
    json_t *text = json_string(name);
    bool printable = text != NULL;
    json_decref(text);
    for (const char *at = name; *at; at++) {
        printable = printable && (unsigned char)*at >= ' ' && *at != '\x7F';
    }
    return (printable && strlen(name) <= LONGEST_NAME) ||
           FAIL(error, ERROR_INVALID,
                "a %s's name must be UTF-8 of at most %d bytes, with no control characters", noun,
                LONGEST_NAME);
}
