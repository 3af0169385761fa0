// Finds the route that serves a method and a path. routes/table.h fills the router.
#pragma once

#include "protocol/text/words.h"
#include "server/request/route.h"

typedef struct Router {
    Route *routes;
    size_t count, capacity;
} Router;

bool router_add(Router *router, const Route *route, Pool *pool, Error *error);

// `names` gets the unescaped segments that stand for the path's {names}.
const Route *router_find(const Router *router, const char *method, const char *target, Pool *pool,
                         const char *names[MOST_PATH_NAMES], Error *error);

// The methods that the target's path has.
Words router_methods(const Router *router, const char *target);
