#include "server/http/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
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

static bool is_local(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6) {
        const struct in6_addr *host = &((const struct sockaddr_in6 *)address)->sin6_addr;
        return IN6_IS_ADDR_LOOPBACK(host) ||
               (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
    }
    return address->sa_family == AF_UNIX ||
           (address->sa_family == AF_INET &&
            ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
                IN_LOOPBACKNET);
}

bool listener_check(const char *address, bool *local, Error *error) {
    struct addrinfo *found;
    if (!resolve(address, &found, error)) {
        return false;
    }
    *local = is_local(found->ai_addr);
    freeaddrinfo(found);
    return true;
}

static void name_listener(Listener *listener, const struct sockaddr *bound, socklen_t size) {
    if (bound->sa_family == AF_UNIX) {
        snprintf(listener->address, sizeof listener->address, "%s",
                 ((const struct sockaddr_un *)bound)->sun_path);
        return;
    }
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(bound, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->address, sizeof listener->address, bound->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s",
             host, port);
}

static void add_socket(Listener *listener, int socket) {
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    getsockname(socket, (struct sockaddr *)&bound, &size);
    if (listener->count == 0) {
        name_listener(listener, (struct sockaddr *)&bound, size);
    }
    listener->local &= is_local((struct sockaddr *)&bound);
    listener->sockets[listener->count++] = socket;
}

static bool inherit(Listener *listener, int count, Error *error) {
    for (int socket = SD_LISTEN_FDS_START; socket < SD_LISTEN_FDS_START + count; socket++) {
        if (count > MOST_LISTENING_SOCKETS || sd_is_socket(socket, AF_UNSPEC, SOCK_STREAM, true) <= 0) {
            return FAIL(error, ERROR_INVALID,
                        "the socket unit must have at most %d of ListenStream, and Accept=no",
                        MOST_LISTENING_SOCKETS);
        }
        fcntl(socket, F_SETFL, O_NONBLOCK);
        add_socket(listener, socket);
    }
    return true;
}

static bool bind_own(Listener *listener, const char *address, Error *error) {
    struct addrinfo *found;
    if (!resolve(address, &found, error)) {
        return false;
    }
    const int on = 1, own = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool ok = (own >= 0 && setsockopt(own, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                     bind(own, found->ai_addr, found->ai_addrlen) == 0 && listen(own, SOMAXCONN) == 0) ||
                    FAIL(error, ERROR_INVALID, "cannot listen on %s: %s", address, strerror(errno));
    freeaddrinfo(found);
    if (own >= 0) {
        add_socket(listener, own);
    }
    return ok;
}

bool listener_open(Listener *listener, const char *address, Error *error) {
    const int handed_over = sd_listen_fds(true);
    *listener = (Listener){.inherited = handed_over > 0, .local = true};
    return listener->inherited ? inherit(listener, handed_over, error) : bind_own(listener, address, error);
}

void listener_close(Listener *listener) {
    while (listener->count > 0) {
        close(listener->sockets[--listener->count]);
    }
}
