#include "server/http/connections.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "kernels/base/clock.h"

static const double CROWDED_PATIENCE = 1;

enum {
    // A client's system takes a reply in lumps, as its buffer empties. So reading may pay this far ahead.
    MOST_BYTES_AHEAD = 2 << 20,
    // What a reader may have to read before there is room for us to write again.
    MOST_BYTES_BUFFERED = 8 << 20,
};

unsigned connections_longest_silence(const Settings *settings) {
    return (unsigned)(settings->idle_timeout + MOST_BYTES_BUFFERED / settings->min_rate);
}

void connections_init(Connections *connections, const Settings *settings, size_t limit,
                      ConnectionCounts *counts) {
    *connections = (Connections){.limit = limit,
                                 .patience = (double)settings->idle_timeout,
                                 .min_rate = (double)settings->min_rate,
                                 .counts = counts,
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&connections->all);
}

bool connections_crowded(const Connections *connections) {
    return connections->counts->open > connections->limit;
}

// The library sees the end of the stream, and closes the socket on its own thread.
static void cut_off(Connections *connections, Connection *connection, _Atomic uint64_t *reason) {
    shutdown(connection->socket, SHUT_RDWR);
    connection->closed = true;
    connections->counts->open--;
    ++*reason;
}

// The moment up to which reading has paid. A socket that counts no bytes, as a Unix one, is judged by its
// whole reply.
static double credit_reading(const Connections *connections, Connection *connection, double now) {
    struct tcp_info facts = {0};
    getsockopt(connection->socket, IPPROTO_TCP, TCP_INFO, &facts, &(socklen_t){sizeof facts});
    if (facts.tcpi_bytes_acked == 0) {
        return connection->reply_due;
    }
    const double earned = (double)(facts.tcpi_bytes_acked - connection->acknowledged) / connections->min_rate;
    connection->acknowledged = facts.tcpi_bytes_acked;
    connection->read_until = min_f64(max_f64(connection->read_until, connection->paid_until) + earned,
                                     now + MOST_BYTES_AHEAD / connections->min_rate);
    return connection->read_until;
}

// The client may still be reading a reply that we have ended. If it has taken all that we wrote of one that
// we have not, it is we who are slow.
static bool is_behind(const Connections *connections, Connection *connection, double now, double patience) {
    if (connection->closed || now - connection->paid_until <= patience) {
        return false;
    }
    int unsent = 0;
    ioctl(connection->socket, SIOCOUTQ, &unsent);
    return unsent > 0 ? now - credit_reading(connections, connection, now) > patience : !connection->replying;
}

// With bytes that we have not read yet, it is we who are slow.
static bool can_make_way(const Connections *connections, Connection *connection, double now) {
    int unread = 0;
    return is_behind(connections, connection, now, CROWDED_PATIENCE) &&
           ioctl(connection->socket, FIONREAD, &unread) == 0 && unread == 0;
}

// The oldest go first.
static void make_room(Connections *connections, double now) {
    for (Connection *connection = TAILQ_FIRST(&connections->all);
         connection && connections_crowded(connections); connection = TAILQ_NEXT(connection, link)) {
        if (can_make_way(connections, connection, now)) {
            cut_off(connections, connection, &connections->counts->displaced);
        }
    }
}

Connection *connections_add(Connections *connections, int socket, const struct sockaddr *client) {
    Connection *connection = malloc(sizeof *connection);
    if (!connection) {
        return NULL;
    }
    const double now = clock_now();
    *connection = (Connection){.socket = socket, .client = "local", .paid_until = now};
    if (client && client->sa_family != AF_UNIX) {
        getnameinfo(client, sizeof(struct sockaddr_in6), connection->client, sizeof connection->client, NULL,
                    0, NI_NUMERICHOST);
    } else if (client) {
        connection->is_unix = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &connection->peer,
                                         &(socklen_t){sizeof connection->peer}) == 0;
    }
    pthread_mutex_lock(&connections->lock);
    TAILQ_INSERT_TAIL(&connections->all, connection, link);
    connections->counts->open++;
    make_room(connections, now);
    connection->surplus = connections_crowded(connections);
    pthread_mutex_unlock(&connections->lock);
    return connection;
}

void connections_remove(Connections *connections, Connection *connection) {
    pthread_mutex_lock(&connections->lock);
    TAILQ_REMOVE(&connections->all, connection, link);
    connections->counts->open -= !connection->closed;
    pthread_mutex_unlock(&connections->lock);
    free(connection);
}

void connections_sweep(Connections *connections) {
    const double now = clock_now();
    pthread_mutex_lock(&connections->lock);
    Connection *connection;
    TAILQ_FOREACH (connection, &connections->all, link) {
        if (is_behind(connections, connection, now, connections->patience)) {
            cut_off(connections, connection, &connections->counts->timed_out);
        }
    }
    make_room(connections, now);
    pthread_mutex_unlock(&connections->lock);
}

bool connections_any_lively(Connections *connections, double seconds) {
    const double since = clock_now() - seconds;
    bool any = false;
    pthread_mutex_lock(&connections->lock);
    const Connection *connection;
    TAILQ_FOREACH (connection, &connections->all, link) {
        any |= connection->paid_until > since && !connection->awaited;
    }
    pthread_mutex_unlock(&connections->lock);
    return any;
}

void connections_visit_awaited(Connections *connections, void (*visit)(void *awaited)) {
    pthread_mutex_lock(&connections->lock);
    const Connection *connection;
    TAILQ_FOREACH (connection, &connections->all, link) {
        void *awaited = connection->awaited;
        if (awaited) {
            visit(awaited);
        }
    }
    pthread_mutex_unlock(&connections->lock);
}

bool connections_is_surplus(Connections *connections, Connection *connection) {
    connection->surplus = connection->surplus && connections_crowded(connections);
    return connection->surplus;
}

void connection_expect_body(Connection *connection) {
    connection->paid_until = clock_now();
}

void connections_credit(const Connections *connections, Connection *connection, size_t bytes) {
    connection->paid_until =
        min_f64(clock_now(), connection->paid_until + (double)bytes / connections->min_rate);
}

void connection_await_reply(Connection *connection, void *awaited) {
    connection->paid_until = INFINITY;
    connection->awaited = awaited;
}

void connections_expect_reading(const Connections *connections, Connection *connection, size_t bytes) {
    const double now = clock_now();
    connection->reply_due = now + (double)bytes / connections->min_rate;
    connection->replying = true;
    connection->paid_until = now;
}

void connections_expect_request(Connections *connections, Connection *connection) {
    connection->paid_until = clock_now();
    connection->replying = false;
    if (connection->awaited) {
        pthread_mutex_lock(&connections->lock);
        connection->awaited = NULL;
        pthread_mutex_unlock(&connections->lock);
    }
}
