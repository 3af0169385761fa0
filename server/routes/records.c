#include "server/routes/records.h"

const Param PAGE[] = {PAGE_PARAMS, {0}};

Key request_key(const Request *request) {
    return (Key){(Collection)request->route->collection, request->names[0]};
}

Precondition request_precondition(const Request *request) {
    return request->route->collection == SCENES ? (Precondition){request->if_match, request->if_none_match}
                                                : (Precondition){0};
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
        if (!record_write(&list.records[index], NULL, body, error)) {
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
    return store_remove(&request->service->store, request_key(request), request_precondition(request), error);
}
