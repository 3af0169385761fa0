#include "server/backlog/stored_request.h"

#include "protocol/arrays/stored_columns.h"
#include "server/router/dispatch.h"

enum { TARGET, CONTENT_TYPE, BODY, SCENE, COLUMN_COUNT };

static const StoredColumn COLUMNS[COLUMN_COUNT] = {
    [TARGET] = {"target", .dtype = DTYPE_UINT8},
    [CONTENT_TYPE] = {"content_type", .dtype = DTYPE_UINT8},
    [BODY] = {"body", .dtype = DTYPE_UINT8},
    [SCENE] = {"scene", .dtype = DTYPE_UINT8},
};

bool stored_request_write(const Request *request, const Scene *scene, Output *output, Error *error) {
    Bytes data[COLUMN_COUNT] = {
        [TARGET] = bytes_of_text(request->target),
        [CONTENT_TYPE] = bytes_of_text(request->content_type ? request->content_type : ""),
        [BODY] = request->body,
    };
    Output stored_scene = {.pool = output->pool};
    return (!scene || (stored_scene_write(scene, &stored_scene, error) &&
                       output_join(&stored_scene, &data[SCENE], error))) &&
           stored_columns_write(COLUMNS, data, COLUMN_COUNT, output, error);
}

// Arrays in a body that is not aligned would be copied, and the job would need more memory than when it was
// accepted. The body moves back over the end of its column's header, which has been read.
static Bytes aligned(Bytes body) {
    uint8_t *start = (uint8_t *)body.data - (uintptr_t)body.data % sizeof(double);
    return start == body.data ? body : bytes_of(memmove(start, body.data, body.size), body.size);
}

bool stored_request_read(Bytes file, Request *request, Error *error) {
    Pool *pool = &request->pool;
    Bytes data[COLUMN_COUNT];
    if (!stored_columns_read(file, COLUMNS, COLUMN_COUNT, pool, data, error)) {
        return false;
    }
    const char *target = pool_text(pool, (const char *)data[TARGET].data, data[TARGET].size, error);
    request->content_type =
        pool_text(pool, (const char *)data[CONTENT_TYPE].data, data[CONTENT_TYPE].size, error);
    request->body = aligned(data[BODY]);
    Scene *scene = pool_zeroed(pool, 1, sizeof *scene, error);
    request->frozen_scene = data[SCENE].size > 0 ? scene : NULL;
    return target && request->content_type && scene &&
           (!request->frozen_scene || stored_scene_read(data[SCENE], pool, scene, error)) &&
           request_route(request, "POST", target, error);
}

const char *stored_reply_write(const Reply *reply, Pool *pool, Error *error) {
    json_t *headers = json_object();
    for (const Header *header = reply->headers; header < reply->headers + reply->header_count; header++) {
        json_object_set_new(headers, header->name, json_string(header->value));
    }
    const json_t *document = json_keep(pool,
                                       json_pack("{si ss so}", "status", (int)reply->status, "media_type",
                                                 reply->media_type, "headers", headers),
                                       error);
    return document ? json_text(document, pool, error) : NULL;
}

bool stored_reply_read(const char *text, Pool *pool, Reply *reply, Error *error) {
    const json_t *document = json_read(bytes_of_text(text), pool, error);
    json_t *headers = json_object_get(document, "headers");
    reply->status = (unsigned)json_integer_value(json_object_get(document, "status"));
    reply->media_type = json_string_value(json_object_get(document, "media_type"));
    for (void *header = json_object_iter(headers); header; header = json_object_iter_next(headers, header)) {
        reply_header(reply, json_object_iter_key(header), json_string_value(json_object_iter_value(header)));
    }
    return document != NULL;
}
