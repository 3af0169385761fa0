#include "server/http/acceptor.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "kernels/base/clock.h"

enum { SWEEP_MILLISECONDS = 250, FULL_MILLISECONDS = 5 };

void acceptor_notify(void *untyped, struct MHD_Connection *handle, void **context,
                     enum MHD_ConnectionNotificationCode event) {
    Acceptor *acceptor = untyped;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        const int socket = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        const struct sockaddr *client =
            MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
        *context = connections_add(acceptor->connections, socket, client);
        acceptor->arriving--;
    } else if (*context) {
        connections_remove(acceptor->connections, *context);
    }
}

// False if there is no room for one just now.
static bool accept_one(Acceptor *acceptor, int listening) {
    if (acceptor->connections->counts->open + acceptor->arriving >= acceptor->ceiling) {
        return false;
    }
    struct sockaddr_storage client = {0};
    socklen_t size = sizeof client;
    const int socket = accept4(listening, (struct sockaddr *)&client, &size, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0) {
        return errno == EAGAIN || errno == ECONNABORTED;
    }
    acceptor->arriving++;
    struct MHD_Daemon *daemon = client.ss_family == AF_UNIX ? acceptor->unix_daemon : acceptor->tcp_daemon;
    if (MHD_add_connection(daemon, socket, (struct sockaddr *)&client, size) != MHD_YES) {
        acceptor->arriving--;
    }
    return true;
}

static void *accept_connections(void *untyped) {
    Acceptor *acceptor = untyped;
    const size_t count = acceptor->listener->count;
    struct pollfd watched[1 + MOST_LISTENING_SOCKETS] = {{.fd = acceptor->stop_signal, .events = POLLIN}};
    for (size_t index = 0; index < count; index++) {
        watched[1 + index] = (struct pollfd){.fd = acceptor->listener->sockets[index], .events = POLLIN};
    }
    for (double next_sweep = 0; poll(watched, 1 + count, SWEEP_MILLISECONDS) < 0 || !watched[0].revents;) {
        for (size_t index = 1; index <= count; index++) {
            if (watched[index].revents && !accept_one(acceptor, watched[index].fd)) {
                poll(watched, 1, FULL_MILLISECONDS);
            }
        }
        if (clock_now() >= next_sweep) {
            connections_sweep(acceptor->connections);
            next_sweep = clock_now() + SWEEP_MILLISECONDS * 1e-3;
        }
    }
    return NULL;
}

bool acceptor_start(Acceptor *acceptor, Error *error) {
    acceptor->stop_signal = eventfd(0, EFD_CLOEXEC);
    const int failure = acceptor->stop_signal < 0
                            ? errno
                            : pthread_create(&acceptor->thread, NULL, accept_connections, acceptor);
    if (failure) {
        close(acceptor->stop_signal);
        return FAIL(error, ERROR_INTERNAL, "cannot start a thread: %s", strerror(failure));
    }
    pthread_setname_np(acceptor->thread, "acceptor");
    acceptor->running = true;
    return true;
}

void acceptor_stop(Acceptor *acceptor) {
    if (acceptor->running) {
        eventfd_write(acceptor->stop_signal, 1);
        pthread_join(acceptor->thread, NULL);
        close(acceptor->stop_signal);
        acceptor->running = false;
    }
}
