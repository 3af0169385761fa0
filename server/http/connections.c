#include "server/http/connections.h"

#include <netdb.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "kernels/base/clock.h"

static const double CROWDED_PATIENCE = 1;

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

// With bytes that we have not read yet, it is we who are slow.
static bool can_make_way(const Connection *connection, double now) {
    int unread = 0;
    return !connection->closed && now - connection->paid_until > CROWDED_PATIENCE &&
           ioctl(connection->socket, FIONREAD, &unread) == 0 && unread == 0;
}

// The oldest go first.
static void make_room(Connections *connections, double now) {
    for (Connection *connection = TAILQ_FIRST(&connections->all);
         connection && connections_crowded(connections); connection = TAILQ_NEXT(connection, link)) {
        if (can_make_way(connection, now)) {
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
        if (!connection->closed && now - connection->paid_until > connections->patience) {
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

// A reader that stops altogether is caught sooner, by the library's own timeout.
void connections_expect_reading(const Connections *connections, Connection *connection, size_t bytes) {
    connection->paid_until = clock_now() + (double)bytes / connections->min_rate;
}

void connections_expect_request(Connections *connections, Connection *connection) {
    connection->paid_until = clock_now();
    if (connection->awaited) {
        pthread_mutex_lock(&connections->lock);
        connection->awaited = NULL;
        pthread_mutex_unlock(&connections->lock);
    }
}
