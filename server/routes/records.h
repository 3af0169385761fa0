// What the routes of meshes, arrays and scenes share. Each handler serves its route's `collection`.
#pragma once

#include "server/request/request.h"

typedef struct Page {
    int64_t limit;
    const char *after;
} Page;

#define PAGE_PARAMS                                                        \
    {PARAM(Page, limit, INTEGER), .range = {1, 1000}, .fallback = "100",   \
     .help = "The most that a page holds."},                               \
    {                                                                      \
        PARAM(Page, after, TEXT), .help = "The `next` of the page before." \
    }
extern const Param PAGE[];

// As a row of parameters for a struct that has `double ttl`.
#define TTL_PARAM(Struct)                                                                                 \
    {                                                                                                     \
        PARAM(Struct, ttl, NUMBER), .range = {0.001, 1e10},                                               \
                                    .help = "Seconds until it is dropped, once nothing uses it. Without " \
                                            "it, it is kept until it is deleted."                         \
    }

bool list_records(Request *request, Error *error);
bool delete_record(Request *request, Error *error);

// The key that the path names.
Key request_key(const Request *request);

// Answers with a record as store_edit gave it: 201 if it is new. `more` is as for upload_write_record.
bool reply_edited(Reply *reply, const Record *record, const char *more, Error *error);
