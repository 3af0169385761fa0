// What a request is answered with, whoever carries it.
#pragma once

#include "protocol/text/json.h"
#include "server/segments/segments.h"

enum { MOST_REPLY_HEADERS = 12 };

typedef struct Header {
    const char *name, *value; // they outlast the reply; a value never holds users' text
} Header;

typedef struct Reply {
    unsigned status;
    const char *media_type; // NULL with no body
    Output body;
    bool unsized; // it answers a HEAD without having made the body
    Header headers[MOST_REPLY_HEADERS];
    size_t header_count;
    const SegmentGrant *grant; // a new segment for the client, or NULL
} Reply;

// False for a NULL value, as pool_format gives when it fails.
bool reply_header(Reply *reply, const char *name, const char *value);

// The grant must outlast the reply.
bool reply_grant(Reply *reply, const SegmentGrant *grant, Pool *pool, Error *error);

// Ends a body of JSON that was written to `reply->body`.
bool reply_written_json(Reply *reply, unsigned status, Error *error);

// Takes the reference to `value`.
bool reply_json(Reply *reply, unsigned status, json_t *value, Error *error);

// Replaces all that was there. It needs little memory, and leaves the body empty without it.
void reply_problem(Reply *reply, const Error *problem);
