#include "server/process/watchdog.h"

#include <systemd/sd-daemon.h>

#include "kernels/base/clock.h"
#include "server/base/log.h"

enum { FEEDINGS_PER_PERIOD = 4, HOST_PATIENCE = 10 };

Watchdog watchdog_start(void) {
    uint64_t microseconds = 0;
    const bool watched = sd_watchdog_enabled(true, &microseconds) > 0;
    return (Watchdog){.interval = watched ? (double)microseconds * 1e-6 / FEEDINGS_PER_PERIOD : 0,
                      .last_progress = clock_now()};
}

// Either one piece of work never ends, or work waits and no thread takes it.
static bool has_stalled(Watchdog *watchdog, const Settings *settings, const QueueCounts *queue, double now) {
    if (queue->waiting == 0 || queue->running > 0 || queue->ended != watchdog->ended) {
        watchdog->last_progress = now;
        watchdog->ended = queue->ended;
    }
    const double patience =
        (double)max_u64(HOST_PATIENCE * settings->hang_timeout, 2 * settings->limits.import_timeout);
    return max_f64(queue->longest_burst, now - watchdog->last_progress) > patience;
}

void watchdog_tend(Watchdog *watchdog, const Service *service) {
    const double now = clock_now();
    const QueueCounts queue = queue_counts(service->queue);
    const bool stalled = has_stalled(watchdog, service->settings, &queue, now);
    if (stalled && !watchdog->starving) {
        log_line(LOG_LEVEL_ERROR, "work has stalled, with %zu requests running and %zu waiting",
                 queue.running, queue.waiting);
    }
    watchdog->starving = stalled;
    if (!stalled && watchdog->interval > 0 && now - watchdog->fed >= watchdog->interval) {
        sd_notifyf(false, "WATCHDOG=1\nSTATUS=%zu running, %zu waiting", queue.running, queue.waiting);
        watchdog->fed = now;
    }
}
