#include "server/request/reply.h"

#include "protocol/results/format.h"
#include "protocol/results/problem.h"

bool reply_header(Reply *reply, const char *name, const char *value) {
    if (value && reply->header_count < MOST_REPLY_HEADERS) {
        reply->headers[reply->header_count++] = (Header){name, value};
    }
    return value != NULL;
}

bool reply_grant(Reply *reply, const SegmentGrant *grant, Pool *pool, Error *error) {
    const Segment *segment = grant->segment;
    const char *about = pool_format(pool, error, "%s %zu", segment->id.text, segment->memory.size);
    reply->grant = about ? grant : NULL;
    return reply_header(reply, "Facetd-Segment", about);
}

bool reply_written_json(Reply *reply, unsigned status, Error *error) {
    output_text(&reply->body, "\n");
    reply->status = status;
    reply->media_type = FORMAT_MEDIA_TYPES[FORMAT_JSON];
    return output_ok(&reply->body, error);
}

bool reply_json(Reply *reply, unsigned status, json_t *value, Error *error) {
    json_write_new(value, &reply->body);
    return reply_written_json(reply, status, error);
}

void reply_problem(Reply *reply, const Error *problem) {
    *reply = (Reply){.body = {.pool = reply->body.pool}};
    reply_json(reply, problem_status(problem->code), problem_document(problem), &(Error){0});
    reply->media_type = PROBLEM_MEDIA_TYPE;
    if (reply->status == 429 || reply->status == 503) {
        reply_header(reply, "Retry-After", "1");
    }
}
