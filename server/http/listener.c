#include "server/http/listener.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool resolve(const char *address, struct addrinfo **found, Error *error) {
    const char *colon = strrchr(address, ':');
    if (!colon || !colon[1] || strspn(colon + 1, "0123456789") != strlen(colon + 1) ||
        strtoul(colon + 1, NULL, 10) > UINT16_MAX) {
        return FAIL(error, ERROR_INVALID, "listen must be HOST:PORT, not \"%s\"", address);
    }
    const bool bracketed = address[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * bracketed, address + bracketed);
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    const int status = getaddrinfo(*host ? host : NULL, colon + 1, &hints, found);
    return status == 0 ||
           FAIL(error, ERROR_INVALID, "cannot listen on %s: %s", address, gai_strerror(status));
}

static void name_listener(Listener *listener) {
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener->socket, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->address, sizeof listener->address, bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s",
             host, port);
}

bool listener_open(Listener *listener, const char *address, Error *error) {
    struct addrinfo *found;
    if (!resolve(address, &found, error)) {
        return false;
    }
    const int on = 1;
    listener->socket = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool ok = (listener->socket >= 0 &&
                     setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                     bind(listener->socket, found->ai_addr, found->ai_addrlen) == 0 &&
                     listen(listener->socket, SOMAXCONN) == 0) ||
                    FAIL(error, ERROR_INVALID, "cannot listen on %s: %s", address, strerror(errno));
    freeaddrinfo(found);
    if (ok) {
        name_listener(listener);
    } else if (listener->socket >= 0) {
        close(listener->socket);
    }
    return ok;
}
