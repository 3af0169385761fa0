// The thread that takes new connections, hands them to libmicrohttpd's threads in turn, and sweeps out slow
// ones. Left to itself the library gives most of a burst to one thread, and says nothing past its limit.
#pragma once

#include <microhttpd.h>

#include "server/http/connections.h"
#include "server/http/listener.h"

typedef struct Acceptor {
    const Listener *listener;
    Connections *connections;
    struct MHD_Daemon *tcp_daemon, *unix_daemon; // the same one, unless TCP has TLS
    size_t ceiling;         // of sockets, those about to be refused included; more wait in the kernel
    atomic_size_t arriving; // handed over, and not yet among the connections
    pthread_t thread;
    int stop_signal;
    bool running;
} Acceptor;

// Of one whose members up to `ceiling` are set.
bool acceptor_start(Acceptor *acceptor, Error *error);

// It may be called again.
void acceptor_stop(Acceptor *acceptor);

// For MHD_OPTION_NOTIFY_CONNECTION, with an Acceptor. It makes a Connection the socket's context.
void acceptor_notify(void *untyped, struct MHD_Connection *handle, void **context,
                     enum MHD_ConnectionNotificationCode event);
