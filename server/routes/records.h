// What the routes of meshes, arrays and scenes share. Each handler serves its route's `collection`.
#pragma once

#include "server/request/record.h"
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

bool list_records(Request *request, Error *error);
bool delete_record(Request *request, Error *error);

// The key that the path names.
Key request_key(const Request *request);

// Only scenes have entity tags. Meshes and arrays never change, and ignore the headers.
Precondition request_precondition(const Request *request);
