#pragma once

#include <netdb.h>

#include "kernels/values/error.h"

typedef struct Listener {
    int socket;
    char address[NI_MAXHOST + NI_MAXSERV + 4]; // HOST:PORT, as it was bound
} Listener;

// `address` is HOST:PORT, with an IPv6 host in brackets.
bool listener_open(Listener *listener, const char *address, Error *error);
