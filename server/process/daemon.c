#include "server/process/daemon.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sysexits.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "kernels/base/clock.h"
#include "server/base/log.h"
#include "server/http/http.h"
#include "server/process/watchdog.h"

static const struct timespec TENDING_INTERVAL = {.tv_nsec = 250000000};
static const double FLUSH_SECONDS = 5, LOST_FLUSH_SECONDS = 1;
enum { STOPPING_MARGIN_SECONDS = 40 }; // for all that stopping does besides the drain

typedef struct Daemon {
    const Settings *settings;
    sigset_t awaited;
    Listener listener;
    Access access;
    Service *service;
    Http *http;
} Daemon;

// Before any thread starts, so that all inherit the mask.
static void prepare_process(sigset_t *awaited) {
    sigemptyset(awaited);
    sigaddset(awaited, SIGTERM);
    sigaddset(awaited, SIGINT);
    sigaddset(awaited, SIGHUP);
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
    // Small blocks merge as they are freed. Otherwise each thread would keep as much as its largest JSON
    // took.
    mallopt(M_MXFAST, 0);
}

static void wake_main_thread(void *context) {
    (void)context;
    kill(getpid(), SIGUSR1);
}

// A key of our own that cannot be had now, as on a full disk, is tried for again while the daemon serves.
static bool load_link_key(Signer *signer, Error *error) {
    if (signer_load(signer, error)) {
        return true;
    }
    if (!signer->settings->link_key_file[0]) {
        log_line(LOG_LEVEL_WARNING, "links do not work for now: %s", error->detail);
    }
    return !signer->settings->link_key_file[0];
}

static bool start(Daemon *daemon, Error *error) {
    const Settings *settings = daemon->settings;
    if (!listener_open(&daemon->listener, settings->listen, error) ||
        !access_open(&daemon->access, settings, daemon->listener.local, error) ||
        !tls_load(settings, error)) {
        return false;
    }
    daemon->service =
        service_open(&(ServiceOptions){settings, .seed = random_number(), .lost = wake_main_thread}, error);
    daemon->http = daemon->service && load_link_key(&daemon->service->signer, error)
                       ? http_start(daemon->service, &daemon->listener, &daemon->access, error)
                       : NULL;
    return daemon->http != NULL;
}

static void reload(Daemon *daemon) {
    Error error;
    if (daemon->access.tokens) {
        access_reload(&daemon->access);
    }
    if (signer_load(&daemon->service->signer, &error)) {
        log_line(LOG_LEVEL_INFO, "reloaded the key for links");
    } else {
        log_line(LOG_LEVEL_ERROR, "keeping the earlier key for links: %s", error.detail);
    }
    if (!tls_load(daemon->settings, &error)) {
        log_line(LOG_LEVEL_ERROR, "keeping the earlier certificate: %s", error.detail);
    } else if (tls_is_on(daemon->settings)) {
        log_line(LOG_LEVEL_INFO, "reloaded the certificate");
    }
}

static void serve(Daemon *daemon) {
    log_line(LOG_LEVEL_INFO, "facetd %s is listening on %s with its state in %s", FACETD_VERSION,
             listener_describe(&daemon->listener, tls_is_on(daemon->settings) ? "https" : "http").text,
             daemon->settings->state_dir);
    sd_notify(false, "READY=1");
    Watchdog watchdog = watchdog_start();
    while (!daemon->service->lost) {
        watchdog_tend(&watchdog, daemon->service);
        const int received = sigtimedwait(&daemon->awaited, NULL, &TENDING_INTERVAL);
        if (received == SIGTERM || received == SIGINT) {
            log_line(LOG_LEVEL_INFO, "stopping on SIG%s", sigabbrev_np(received));
            return;
        }
        if (received == SIGHUP) {
            reload(daemon);
        } else if (!daemon->service->lost) {
            service_tend(daemon->service);
            if (!signer_has_key(&daemon->service->signer)) {
                signer_load(&daemon->service->signer, &(Error){0});
            }
        }
    }
}

static void stop(const Daemon *daemon) {
    Service *service = daemon->service;
    const uint64_t drain_seconds = daemon->settings->drain_timeout;
    sd_notifyf(false, "STOPPING=1\nEXTEND_TIMEOUT_USEC=%" PRIu64,
               (drain_seconds + STOPPING_MARGIN_SECONDS) * 1000000);
    if (daemon->http) {
        http_part(daemon->http);
    }
    const double until = clock_now() + (double)drain_seconds;
    const bool drained = service_drain(service, (double)drain_seconds);
    if (daemon->http) {
        http_flush(daemon->http,
                   service->lost ? LOST_FLUSH_SECONDS : max_f64(FLUSH_SECONDS, until - clock_now()));
    }
    // Nothing that touches a lost or busy device can be trusted to return, and all that matters is on the
    // disk.
    if (service->lost || !drained) {
        log_end_batching();
        _exit(EX_SOFTWARE);
    }
    if (daemon->http) {
        http_stop(daemon->http);
    }
    service_close(service);
}

bool daemon_run(const Settings *settings, Error *error) {
    Daemon daemon = {.settings = settings};
    prepare_process(&daemon.awaited);
    log_begin_batching();
    const bool started = start(&daemon, error);
    if (started) {
        serve(&daemon);
    }
    if (daemon.service) {
        stop(&daemon);
    }
    tls_close();
    access_close(&daemon.access);
    listener_close(&daemon.listener);
    log_end_batching();
    return started;
}

bool daemon_check(const Settings *settings, Error *error) {
    Access access = {0};
    Signer signer = {settings, .lock = PTHREAD_MUTEX_INITIALIZER};
    bool local;
    const bool ok = listener_check(settings->listen, &local, error) &&
                    access_open(&access, settings, local, error) && tls_load(settings, error) &&
                    (!settings->link_key_file[0] || signer_load(&signer, error));
    tls_close();
    access_close(&access);
    return ok;
}
