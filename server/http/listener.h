// The sockets that clients connect to: those that systemd hands over, or else one that is bound here.
#pragma once

#include <netdb.h>

#include "kernels/base/error.h"

enum { MOST_LISTENING_SOCKETS = 16 };

typedef struct Listener {
    int sockets[MOST_LISTENING_SOCKETS];
    size_t count;
    bool inherited; // they outlive this process, and hold new connections for the next one
    bool local;     // only this machine can reach any of them
    char address[NI_MAXHOST + NI_MAXSERV + 4]; // of the first: HOST:PORT, or a path
} Listener;

// `address` is HOST:PORT, with an IPv6 host in brackets. Close it after a failure too.
bool listener_open(Listener *listener, const char *address, Error *error);
void listener_close(Listener *listener);

// What `local` would be for that address, with nothing bound.
bool listener_check(const char *address, bool *local, Error *error);
