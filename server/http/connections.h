// The open connections, and the rule that keeps slow ones from starving the rest.
//
// Each connection has paid for its place up to some moment. Finishing a request pays up to now; the bytes of
// a body or a reply pay for the time that they would take at min-rate; while its job runs it owes nothing.
// One that is idle-timeout behind is closed. When there are too many, one that is a second behind makes way.
//
// A reply's bytes pay when the client's system acknowledges them, and not when we write them: the sockets'
// buffers hold megabytes, so a slow reader may give us no room to write for minutes.
#pragma once

#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "server/metrics/metrics.h"

typedef struct Connection {
    TAILQ_ENTRY(Connection) link;
    int socket;
    char client[INET6_ADDRSTRLEN];
    bool is_unix;
    struct ucred peer;         // if it is
    _Atomic double paid_until; // by clock_now
    _Atomic(void *) awaited;   // the exchange whose job it waits for, or NULL
    bool surplus;              // it came when there was no room
    bool closed;               // by us; the library has yet to notice

    atomic_bool replying;
    _Atomic double reply_due; // when the last reply ends, if it is read at min-rate
    // Under the lock.
    uint64_t acknowledged; // bytes that have paid
    double read_until;     // what they have paid for
} Connection;

typedef struct Connections {
    size_t limit;
    double patience, min_rate;
    ConnectionCounts *counts;
    pthread_mutex_t lock;
    TAILQ_HEAD(, Connection) all;
} Connections;

void connections_init(Connections *connections, const Settings *settings, size_t limit,
                      ConnectionCounts *counts);

// Seconds for the library's own timeout, which sees only reads and writes. It is a last resort.
unsigned connections_longest_silence(const Settings *settings);

// NULL without memory. A connection is removed before its socket is closed.
Connection *connections_add(Connections *connections, int socket, const struct sockaddr *client);
void connections_remove(Connections *connections, Connection *connection);

bool connections_crowded(const Connections *connections);

// Closes those that are too far behind. Call it a few times a second.
void connections_sweep(Connections *connections);

// Whether any client has been sending, or about to, within that time.
bool connections_any_lively(Connections *connections, double seconds);

// Calls `visit` with each `awaited`. It may have been answered a moment ago, but cannot be freed meanwhile.
void connections_visit_awaited(Connections *connections, void (*visit)(void *awaited));

// ---- For the connection's own thread, in the order of a request.

bool connections_is_surplus(Connections *connections, Connection *connection);
void connection_expect_body(Connection *connection);
void connections_credit(const Connections *connections, Connection *connection, size_t bytes);
void connection_await_reply(Connection *connection, void *awaited);
void connections_expect_reading(const Connections *connections, Connection *connection, size_t bytes);
void connections_expect_request(Connections *connections, Connection *connection);
