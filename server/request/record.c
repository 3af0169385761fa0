#include "server/request/record.h"

#include "server/store/scenes.h"
#include "server/store/uploads.h"

bool record_write(const Record *record, const char *more, Output *output, Error *error) {
    return record->key.collection == SCENES ? scene_write_summary(record, output, error)
                                            : upload_write_record(record, more, output, error);
}

bool reply_tag(Reply *reply, const Record *record, Error *error) {
    return reply_header(reply, "ETag", pool_format(reply->body.pool, error, "%s", record_tag(record).text));
}

bool reply_edited(Reply *reply, const Record *record, const char *more, Error *error) {
    const Key key = record->key;
    return (key.collection == SCENES
                ? reply_tag(reply, record, error)
                : reply_header(reply, "Location",
                               pool_format(reply->body.pool, error, "/v1/%s/%s",
                                           COLLECTION_NAMES[key.collection], key.name))) &&
           record_write(record, more, &reply->body, error) &&
           reply_written_json(reply, record->revision ? 200 : 201, error);
}
