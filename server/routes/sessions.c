#include "server/routes/sessions.h"

#include "server/router/dispatch.h"

static bool list(Request *request, Error *error) {
    const SessionKind *kind = request->route->session;
    return reply_json(&request->reply, 200,
                      json_pack("{so}", kind->collection, sessions_list(request->service->sessions, kind)),
                      error);
}

static bool describe(Request *request, Error *error) {
    json_t *record =
        sessions_describe(request->service->sessions, request->route->session, request->names[0], error);
    return record && reply_json(&request->reply, 200, record, error);
}

static bool enter(Request *request, Error *error) {
    return request_enter_session(request, request->route->session, error);
}

static bool drop(Request *request, Error *error) {
    request->reply.status = 204;
    return session_delete(request->session, error);
}

bool add_session_routes(Router *router, const SessionKind *kind, Pool *pool, Error *error) {
    for (size_t index = 0; index < router->count; index++) {
        if (router->routes[index].session == kind) {
            return true;
        }
    }
    const char *all = pool_format(pool, error, "/v1/%s", kind->collection),
               *one = pool_format(pool, error, "/v1/%s/{name}", kind->collection);
    const Route routes[] = {
        {"GET", all, ROLE_RUN, pool_format(pool, error, "list_%s", kind->collection),
         pool_format(pool, error, "List the %s", kind->collection), .executor = EXECUTOR_CONTROL,
         .handle = list, .statuses = {200}, .schema = kind->collection, .session = kind},
        {"GET", one, ROLE_RUN, pool_format(pool, error, "get_%s", kind->noun),
         pool_format(pool, error, "Describe a %s", kind->noun), .executor = EXECUTOR_CONTROL,
         .handle = describe, .statuses = {200}, .schema = kind->noun, .session = kind},
        {"DELETE", one, ROLE_RUN, pool_format(pool, error, "delete_%s", kind->noun),
         pool_format(pool, error, "Drop a %s", kind->noun), "It waits for the calls that came before it.",
         EXECUTOR_CONTROL, enter, drop, .statuses = {204}, .session = kind},
    };
    bool ok = true;
    for (const Route *route = routes; ok && route < routes + COUNT_OF(routes); route++) {
        ok = route->path && route->operation && route->summary && router_add(router, route, pool, error);
    }
    return ok;
}
