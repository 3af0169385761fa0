// The sockets that clients connect to: those that systemd hands over, or else those that are bound here.
#pragma once

#include <netdb.h>

#include "kernels/base/error.h"
#include "protocol/text/words.h"

enum { MOST_LISTENING_SOCKETS = 16 };

typedef struct Listener {
    int sockets[MOST_LISTENING_SOCKETS];
    size_t count;
    bool inherited; // they outlive this process, and hold new connections for the next one
    bool local;     // only this machine can reach any of them
} Listener;

// `addresses` has commas between them. Each is unix:PATH, or HOST:PORT with an IPv6 host in brackets.
// Close it after a failure too.
bool listener_open(Listener *listener, const char *addresses, Error *error);
void listener_close(Listener *listener);

// What `local` would be for those addresses, with nothing bound.
bool listener_check(const char *addresses, bool *local, Error *error);

// The addresses as a client names them. `scheme` is that of the TCP ones.
Words listener_describe(const Listener *listener, const char *scheme);
