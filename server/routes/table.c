#include "server/routes/table.h"

#include "server/backlog/submit.h"
#include "server/routes/sessions.h"
#include "server/runner/form.h"
#include "server/runner/runner.h"

static bool prepare_job(Request *request, Error *error) {
    return run_prepare(request, error) && submit_prepare(request, error);
}

static bool add_job_routes(Router *router, const JobForm *form, Pool *pool, Error *error) {
    const JobKind *kind = form->kind;
    char *operation = pool_format(pool, error, "get_%s", form->name);
    const char *path = pool_format(pool, error, "/v1/%s", kind->route);
    if (!operation || !path) {
        return false;
    }
    for (char *slash; (slash = strchr(operation, '/'));) {
        *slash = '_';
    }
    const bool makes_session = kind->session && kind->session_use == SESSION_PUT;
    Route route = {makes_session ? "PUT" : "POST",
                   path,
                   ROLE_RUN,
                   operation + strlen("get_"),
                   kind->summary,
                   kind->description,
                   EXECUTOR_LIGHT,
                   prepare_job,
                   .statuses = {200, makes_session || form->can_store ? 201 : 0},
                   .formats = form->format_bits & ~FORMAT_BIT(FORMAT_JSON),
                   .form = form};
    if (!router_add(router, &route, pool, error)) {
        return false;
    }
    route.method = "GET";
    route.operation = operation;
    route.statuses[1] = 304;
    return !kind->cacheable || router_add(router, &route, pool, error);
}

bool router_build(Router *router, Pool *pool, Error *error) {
    *router = (Router){0};
    const JobForm *forms = forms_create(pool, error);
    bool ok = forms != NULL;
    for (const JobKind *const *kind = job_kinds_begin; ok && kind < job_kinds_end; kind++) {
        ok = add_job_routes(router, &forms[kind - job_kinds_begin], pool, error) &&
             (!(*kind)->session || add_session_routes(router, (*kind)->session, pool, error));
    }
    for (const RouteTable *const *table = route_tables_begin; table < route_tables_end; table++) {
        for (const Route *route = (*table)->routes; ok && route->method; route++) {
            ok = router_add(router, route, pool, error);
        }
    }
    return ok;
}
