// A stored record as requests and replies speak of it, whether a route or a job stored it.
#pragma once

#include "server/request/reply.h"
#include "server/store/store.h"

// As a row of parameters for a struct that has `double ttl`.
#define TTL_PARAM(Struct)                                                                                 \
    {                                                                                                     \
        PARAM(Struct, ttl, NUMBER), .range = {0.001, 1e10},                                               \
                                    .help = "Seconds until it is dropped, once nothing uses it. Without " \
                                            "it, it is kept until it is deleted."                         \
    }

// What clients see of a record. `more` is as for upload_write_record.
bool record_write(const Record *record, const char *more, Output *output, Error *error);

// Gives the reply the record's ETag.
bool reply_tag(Reply *reply, const Record *record, Error *error);

// Answers with a record as store_edit gave it: 201 if it is new.
bool reply_edited(Reply *reply, const Record *record, const char *more, Error *error);
