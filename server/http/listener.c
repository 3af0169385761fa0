#include "server/http/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define UNIX_PREFIX "unix:"

typedef struct Address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
        struct sockaddr_storage room; // so that a path always ends with a zero
    };
    socklen_t size;
} Address;

static bool parse_path(const char *path, Address *address, Error *error) {
    *address = (Address){.local.sun_family = AF_UNIX, .size = sizeof address->local};
    const size_t room = sizeof address->local.sun_path;
    return (*path && (size_t)snprintf(address->local.sun_path, room, "%s", path) < room) ||
           FAIL(error, ERROR_INVALID, "listen: the path after unix: must have from 1 to %zu bytes", room - 1);
}

static bool parse(const char *text, Address *address, Error *error) {
    if (strncmp(text, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0) {
        return parse_path(text + strlen(UNIX_PREFIX), address, error);
    }
    const char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || strspn(colon + 1, "0123456789") != strlen(colon + 1) ||
        strtoul(colon + 1, NULL, 10) > UINT16_MAX) {
        return FAIL(error, ERROR_INVALID, "listen must be HOST:PORT or unix:PATH, not \"%s\"", text);
    }
    const bool bracketed = text[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    const int status = getaddrinfo(*host ? host : NULL, colon + 1, &hints, &found);
    if (status != 0) {
        return FAIL(error, ERROR_INVALID, "cannot listen on %s: %s", text, gai_strerror(status));
    }
    *address = (Address){.size = found->ai_addrlen};
    memcpy(&address->room, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

static bool is_local(const Address *address) {
    if (address->any.sa_family == AF_INET6) {
        const struct in6_addr *host = &address->v6.sin6_addr;
        return IN6_IS_ADDR_LOOPBACK(host) ||
               (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
    }
    return address->any.sa_family == AF_UNIX ||
           (address->any.sa_family == AF_INET &&
            ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static Address address_of(int socket) {
    Address bound = {.size = sizeof bound.room};
    getsockname(socket, &bound.any, &bound.size);
    return bound;
}

static bool inherit(Listener *listener, int count, Error *error) {
    for (int socket = SD_LISTEN_FDS_START; socket < SD_LISTEN_FDS_START + count; socket++) {
        if (count > MOST_LISTENING_SOCKETS || sd_is_socket(socket, AF_UNSPEC, SOCK_STREAM, true) <= 0) {
            return FAIL(error, ERROR_INVALID,
                        "the socket unit must have at most %d of ListenStream, and Accept=no",
                        MOST_LISTENING_SOCKETS);
        }
        fcntl(socket, F_SETFL, O_NONBLOCK);
        const Address bound = address_of(socket);
        listener->local &= is_local(&bound);
        listener->sockets[listener->count++] = socket;
    }
    return true;
}

// A daemon that was killed leaves its socket's file behind. Any other file stays, and so does a live socket.
static void remove_if_stale(const Address *address) {
    struct stat file;
    const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe >= 0) {
        if (lstat(address->local.sun_path, &file) == 0 && S_ISSOCK(file.st_mode) &&
            connect(probe, &address->any, address->size) != 0 && errno == ECONNREFUSED) {
            unlink(address->local.sun_path);
        }
        close(probe);
    }
}

static bool bind_own(Listener *listener, const Address *address, const char *text, Error *error) {
    if (address->any.sa_family == AF_UNIX) {
        remove_if_stale(address);
    }
    const int on = 1, own = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (own >= 0) {
        listener->sockets[listener->count++] = own;
    }
    return (own >= 0 && setsockopt(own, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
            bind(own, &address->any, address->size) == 0 && listen(own, SOMAXCONN) == 0) ||
           FAIL(error, ERROR_INVALID, "cannot listen on %s: %s", text, strerror(errno));
}

static bool walk_addresses(Listener *listener, const char *list, bool binds, Error *error) {
    for (size_t count = 1;; count++, list++) {
        list += strspn(list, " ");
        char text[NI_MAXHOST];
        snprintf(text, sizeof text, "%.*s", (int)strcspn(list, ","), list);
        Address address;
        if (count > MOST_LISTENING_SOCKETS) {
            return FAIL(error, ERROR_INVALID, "listen takes at most %d addresses", MOST_LISTENING_SOCKETS);
        }
        if (!parse(text, &address, error) || (binds && !bind_own(listener, &address, text, error))) {
            return false;
        }
        listener->local &= is_local(&address);
        if (!(list = strchr(list, ','))) {
            return true;
        }
    }
}

bool listener_check(const char *addresses, bool *local, Error *error) {
    Listener unbound = {.local = true};
    const bool ok = walk_addresses(&unbound, addresses, false, error);
    *local = unbound.local;
    return ok;
}

bool listener_open(Listener *listener, const char *addresses, Error *error) {
    const int handed_over = sd_listen_fds(true);
    *listener = (Listener){.inherited = handed_over > 0, .local = true};
    return listener->inherited ? inherit(listener, handed_over, error)
                               : walk_addresses(listener, addresses, true, error);
}

Words listener_describe(const Listener *listener, const char *scheme) {
    Words all = {0};
    for (size_t index = 0; index < listener->count; index++) {
        const Address bound = address_of(listener->sockets[index]);
        char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "", text[NI_MAXHOST + NI_MAXSERV + 16];
        if (bound.any.sa_family == AF_UNIX) {
            snprintf(text, sizeof text, UNIX_PREFIX "%s", bound.local.sun_path);
        } else {
            getnameinfo(&bound.any, bound.size, host, sizeof host, port, sizeof port,
                        NI_NUMERICHOST | NI_NUMERICSERV);
            snprintf(text, sizeof text, bound.any.sa_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s",
                     scheme, host, port);
        }
        words_add(&all, text);
    }
    return all;
}

void listener_close(Listener *listener) {
    while (listener->count > 0) {
        const int socket = listener->sockets[--listener->count];
        const Address bound = address_of(socket);
        if (!listener->inherited && bound.any.sa_family == AF_UNIX && bound.local.sun_path[0]) {
            unlink(bound.local.sun_path);
        }
        close(socket);
    }
}
