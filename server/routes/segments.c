// /v1/segments
#include "server/request/request.h"

typedef struct SegmentWish {
    int64_t size;
    const char *memory;
} SegmentWish;

static const Param WISH[] = {
    {PARAM(SegmentWish, size, INTEGER), .positive = true, .required = true,
     .help = "In bytes. It is rounded up."},
    {PARAM(SegmentWish, memory, TEXT), .fallback = "\"host\"",
     .help = "`host`, or a GPU's UUID as 32 hex digits."},
    {0},
};

static bool post(Request *request, Error *error) {
    const SegmentWish *wish = request->params;
    SegmentUser user;
    int place;
    const SegmentGrant *grant =
        request_segment_user(request, &request->pool, &user, error) &&
                segments_find_place(user.segments, wish->memory, strlen(wish->memory), &place, error)
            ? segment_make(user, place, (size_t)wish->size, error)
            : NULL;
    return grant && reply_grant(&request->reply, grant, &request->pool, error) &&
           reply_json(&request->reply, 201,
                      json_pack("{ss sI}", "id", grant->segment->id.text, "size",
                                (json_int_t)grant->segment->memory.size),
                      error);
}

static const Route ROUTES[] = {
    {"POST", "/v1/segments", ROLE_RUN, "make_segment", "Make memory to share with this process",
     "Only on a Unix socket. The memory and its lease come as file descriptors, and the segment lasts until "
     "the "
     "lease is closed. The Python client does this by itself.",
     EXECUTOR_BULK, .handle = post, ROUTE_PARAMS(WISH, SegmentWish), .statuses = {201}, .schema = "Segment"},
    {0},
};
REGISTER_ROUTES(ROUTES);
