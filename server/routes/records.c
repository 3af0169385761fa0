#include "server/routes/records.h"

#include "server/store/scenes.h"
#include "server/store/uploads.h"

const Param PAGE[] = {PAGE_PARAMS, {0}};

Key request_key(const Request *request) {
    return (Key){(Collection)request->route->collection, request->names[0]};
}

static bool write_record(const Record *record, const char *more, Output *output, Error *error) {
    return record->key.collection == SCENES ? scene_write_summary(record, output, error)
                                            : upload_write_record(record, more, output, error);
}

bool reply_edited(Reply *reply, const Record *record, const char *more, Error *error) {
    const Key key = record->key;
    return (key.collection == SCENES ||
            reply_header(reply, "Location",
                         pool_format(reply->body.pool, error, "/v1/%s/%s", COLLECTION_NAMES[key.collection],
                                     key.name))) &&
           write_record(record, more, &reply->body, error) &&
           reply_written_json(reply, record->revision ? 200 : 201, error);
}

bool list_records(Request *request, Error *error) {
    const Page *page = request->params;
    const Key after = {(Collection)request->route->collection, page->after};
    const size_t most = (size_t)page->limit;
    Records list;
    if (!catalog_list(request->service->store.index, after, most + 1, &request->pool, &list, error)) {
        return false;
    }
    Output *body = &request->reply.body;
    output_text(body, "{\"");
    output_text(body, COLLECTION_NAMES[after.collection]);
    output_text(body, "\":[");
    for (size_t index = 0; index < list.count && index < most; index++) {
        output_text(body, index ? "," : "");
        if (!write_record(&list.records[index], NULL, body, error)) {
            return false;
        }
    }
    output_text(body, "],\"next\":");
    json_write_new(list.count > most ? json_string(list.records[most - 1].key.name) : json_null(), body);
    output_text(body, "}");
    return reply_written_json(&request->reply, 200, error);
}

bool delete_record(Request *request, Error *error) {
    request->reply.status = 204;
    return store_remove(&request->service->store, request_key(request), error);
}
