// A route is a row of a table. It says how a request is matched, allowed, read, answered and documented.
#pragma once

#include "server/jobs/job.h"
#include "server/queue/task.h"

typedef struct Request Request;
typedef struct JobForm JobForm;

enum { MOST_PATH_NAMES = 2 };

// Each may do all that the ones before it may.
typedef enum Role { ROLE_ANYONE, ROLE_READ, ROLE_RUN, ROLE_ADMIN } Role;

typedef struct Route {
    const char *method, *path; // "GET" also serves HEAD. "/v1/meshes/{id}"
    Role role;
    const char *operation, *summary, *description; // the last may be NULL

    // Where the handler runs; a large body always goes to EXECUTOR_BULK, and so does a request that asks
    // a control route for one of its `formats`. With none, it runs on the HTTP
    // thread, also when the queue is full or closed, so it must never wait.
    Executor executor;
    bool (*prepare)(Request *request, Error *error); // optional: before it is queued, to set up its task
    bool (*handle)(Request *request, Error *error);  // fills request->reply

    // Read into request->params, as an InputSpec says, before the handler runs.
    const Param *params;
    size_t params_size;
    const char *main_array;
    bool takes_mesh;

    // Its successful replies.
    unsigned statuses[3];
    const char *schema;     // of a JSON body, by its name in protocol/components.json; or NULL
    uint32_t formats;       // FORMAT_BITs of other bodies
    const char *media_type; // of one that is no Format; or NULL

    // What a shared handler is serving.
    int collection;
    const SessionKind *session;
    const JobForm *form;
} Route;

#define ROUTE_PARAMS(table, Struct) .params = (table), .params_size = sizeof(Struct)

// Of a table that ends with {0}.
#define REGISTER_ROUTES(table)                         \
    static const RouteTable table_of_routes = {table}; \
    REGISTER(route_tables, RouteTable, table_of_routes)
typedef struct RouteTable {
    const Route *routes;
} RouteTable;
REGISTRY(route_tables, RouteTable);

static inline bool route_takes_body(const Route *route) {
    return route->method[0] == 'P';
}
