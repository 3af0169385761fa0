#include "server/router/router.h"

#include "protocol/parameters/query.h"

bool router_add(Router *router, const Route *route, Pool *pool, Error *error) {
    if (!POOL_RESERVE(pool, router->routes, router->capacity, router->count + 1, error)) {
        return false;
    }
    router->routes[router->count++] = *route;
    return true;
}

// `names` gets the segments that stand for {names}, still escaped.
static bool matches(const char *pattern, const char *target, Bytes names[MOST_PATH_NAMES]) {
    while (*pattern) {
        if (*pattern == '{') {
            *names = bytes_of(target, strcspn(target, "/?"));
            if (names->size == 0) {
                return false;
            }
            target += names++->size;
            pattern = strchr(pattern, '}') + 1;
        } else if (*pattern++ != *target++) {
            return false;
        }
    }
    return *target == '\0' || *target == '?';
}

Words router_methods(const Router *router, const char *target) {
    Words methods = {0};
    for (const Route *route = router->routes; route < router->routes + router->count; route++) {
        if (matches(route->path, target, (Bytes[MOST_PATH_NAMES]){0})) {
            words_add(&methods, strcmp(route->method, "GET") == 0 ? "GET, HEAD" : route->method);
        }
    }
    return methods;
}

static bool unescape_names(const Bytes *escaped, Pool *pool, const char **names, Error *error) {
    for (size_t name = 0; name < MOST_PATH_NAMES && escaped[name].data; name++) {
        names[name] =
            query_unescape((const char *)escaped[name].data, escaped[name].size, false, pool, error);
        if (!names[name]) {
            return false;
        }
    }
    return true;
}

const Route *router_find(const Router *router, const char *method, const char *target, Pool *pool,
                         const char *names[MOST_PATH_NAMES], Error *error) {
    const char *sought = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (const Route *route = router->routes; route < router->routes + router->count; route++) {
        Bytes escaped[MOST_PATH_NAMES] = {0};
        if (strcmp(route->method, sought) == 0 && matches(route->path, target, escaped)) {
            return unescape_names(escaped, pool, names, error) ? route : NULL;
        }
    }
    const Words methods = router_methods(router, target);
    const int shown = (int)min_u64(strcspn(target, "?"), 200);
    if (methods.length > 0) {
        error_set(error, ERROR_METHOD, "%.*s takes %s, not %.20s", shown, target, methods.text, method);
    } else {
        error_set(error, ERROR_NOT_FOUND, "there is no route %.*s; /v1/openapi.json lists them", shown,
                  target);
    }
    return NULL;
}
