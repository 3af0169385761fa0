#include "server/daemon.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sysexits.h>
#include <unistd.h>

#include "server/http/http.h"
#include "server/log.h"

static const struct timespec TENDING_INTERVAL = {.tv_nsec = 250000000};
static const double FLUSH_SECONDS = 5, LOST_FLUSH_SECONDS = 1;

// Before any thread starts, so that all inherit the mask.
static void prepare_process(sigset_t *awaited) {
    sigemptyset(awaited);
    sigaddset(awaited, SIGTERM);
    sigaddset(awaited, SIGINT);
    sigaddset(awaited, SIGUSR1); // our own, for a lost device
    pthread_sigmask(SIG_BLOCK, awaited, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    // Large blocks then go back to the system when they are freed; the heap keeps those that are worth
    // keeping.
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

static void wake_main_thread(void *context) {
    (void)context;
    kill(getpid(), SIGUSR1);
}

static void serve(Service *service, const sigset_t *awaited) {
    while (!service->lost) {
        const int received = sigtimedwait(awaited, NULL, &TENDING_INTERVAL);
        if (received == SIGTERM || received == SIGINT) {
            log_line(LOG_LEVEL_INFO, "stopping on SIG%s", sigabbrev_np(received));
            return;
        }
        service_tend(service);
    }
}

static void stop(Service *service, Http *http) {
    if (http) {
        http_quiesce(http);
    }
    const bool drained = service_drain(service, (double)service->settings->drain_timeout);
    if (http) {
        http_flush(http, service->lost ? LOST_FLUSH_SECONDS : FLUSH_SECONDS);
    }
    // Nothing that touches a lost or busy device can be trusted to return, and all that matters is on the
    // disk.
    if (service->lost || !drained) {
        _exit(EX_SOFTWARE);
    }
    if (http) {
        http_stop(http);
    }
    service_close(service);
}

bool daemon_run(const Settings *settings, Error *error) {
    sigset_t awaited;
    prepare_process(&awaited);
    Listener listener;
    if (!listener_open(&listener, settings->listen, error)) {
        return false;
    }
    Service *service =
        service_open(&(ServiceOptions){settings, .seed = random_number(), .lost = wake_main_thread}, error);
    Http *http = service ? http_start(service, &listener, error) : NULL;
    const bool started = http != NULL;
    if (started) {
        log_line(LOG_LEVEL_INFO, "facetd %s is listening on http://%s with its state in %s", FACETD_VERSION,
                 listener.address, settings->state_dir);
        serve(service, &awaited);
    }
    if (service) {
        stop(service, http);
    }
    close(listener.socket);
    return started;
}
