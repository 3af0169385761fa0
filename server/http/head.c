#include <strings.h>

#include "server/http/exchange.h"

static size_t scheme_length(const char *target) {
    return strncasecmp(target, "http://", 7) == 0 ? 7 : strncasecmp(target, "https://", 8) == 0 ? 8 : 0;
}

// A client that takes us for a proxy sends the whole URL, which a server must accept (RFC 9112, 3.2.2).
void exchange_keep_target(Exchange *exchange, const char *target) {
    const char *authority = target + scheme_length(target);
    const size_t length = authority == target ? 0 : strcspn(authority, "/?");
    // With no host, or with a user's name before it, the URL is not valid. As it stands it matches no route.
    if (length == 0 || memchr(authority, '@', length)) {
        memcpy(exchange->target, target, strlen(target) + 1);
        return;
    }
    const char *path = authority + length;
    char *kept = stpcpy(stpcpy(exchange->target, *path == '/' ? "" : "/"), path) + 1;
    exchange->authority = memcpy(kept, authority, length);
    kept[length] = '\0';
}

const char *exchange_header(const Exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->handle, MHD_HEADER_KIND, name);
}

typedef struct Joining {
    const char *name;
    size_t lines, size;
    char *end; // NULL while the lines are only measured
} Joining;

static enum MHD_Result join_line(void *untyped, enum MHD_ValueKind kind, const char *name,
                                 const char *value) {
    (void)kind;
    Joining *joining = untyped;
    if (value && strcasecmp(name, joining->name) == 0) {
        joining->end = joining->end ? stpcpy(stpcpy(joining->end, joining->lines ? "," : ""), value) : NULL;
        joining->size += strlen(value) + 1;
        joining->lines++;
    }
    return MHD_YES;
}

bool exchange_list(Exchange *exchange, const char *name, const char **list, Error *error) {
    Joining measured = {.name = name};
    MHD_get_connection_values(exchange->handle, MHD_HEADER_KIND, join_line, &measured);
    *list = NULL;
    if (measured.lines == 0) {
        return true;
    }
    char *joined = pool_alloc(&exchange->request.pool, measured.size, 1, error);
    if (joined) {
        MHD_get_connection_values(exchange->handle, MHD_HEADER_KIND, join_line,
                                  &(Joining){name, .end = joined});
    }
    *list = joined;
    return joined != NULL;
}
