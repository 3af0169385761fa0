#include "server/base/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    LONGEST_MESSAGE = 1024,
    LONGEST_LINE = 4 * LONGEST_MESSAGE + 64,
    BATCH_SIZE = 1 << 20,
    KEPT_FOR_TROUBLE = 64 << 10, // of a batch: only errors and warnings may fill it
    GATHERING_MICROSECONDS = 5000,
    LAST_WORDS_SECONDS = 2,
};

const char *const LOG_LEVEL_NAMES[] = {"error", "warning", "info", "debug", NULL};
static const int SYSLOG_PRIORITIES[] = {3, 4, 6, 7};

typedef struct Batch {
    size_t size;
    char text[BATCH_SIZE];
} Batch;

// A process has one stderr, so this is the one piece of global state.
static LogLevel threshold = LOG_LEVEL_WARNING;
static bool to_journal;
static Batch batches[2];
static struct {
    pthread_mutex_t lock;
    pthread_cond_t wanted;
    pthread_t thread;
    Batch *filling; // NULL while lines are written directly
    bool ending;
    uint64_t dropped;
} writer = {.lock = PTHREAD_MUTEX_INITIALIZER, .wanted = PTHREAD_COND_INITIALIZER};

void log_start(LogLevel most_detail) {
    threshold = most_detail;
    to_journal = getenv("JOURNAL_STREAM") != NULL;
}

static size_t write_prefix(LogLevel level, char *line, size_t size) {
    if (to_journal) {
        return (size_t)snprintf(line, size, "<%d>", SYSLOG_PRIORITIES[level]);
    }
    // gmtime_r takes a lock that all threads share.
    static _Thread_local time_t second;
    static _Thread_local char date[24];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (now.tv_sec != second) {
        second = now.tv_sec;
        strftime(date, sizeof date, "%FT%T", gmtime_r(&second, &(struct tm){0}));
    }
    return (size_t)snprintf(line, size, "%s.%03ldZ %s ", date, now.tv_nsec / 1000000, LOG_LEVEL_NAMES[level]);
}

// Not through stdio, whose lock a thread that is stuck here would keep from the exit.
static void write_out(const char *text, size_t size) {
    for (ssize_t written; size > 0 && (written = write(STDERR_FILENO, text, size)) > 0;
         size -= (size_t)written) {
        text += written;
    }
}

static void put(LogLevel level, const char *line, size_t size) {
    pthread_mutex_lock(&writer.lock);
    Batch *batch = writer.filling;
    const bool wakes = batch && batch->size == 0;
    if (batch && batch->size + size <= BATCH_SIZE - (level > LOG_LEVEL_WARNING ? KEPT_FOR_TROUBLE : 0)) {
        memcpy(batch->text + batch->size, line, size);
        batch->size += size;
    } else if (batch) {
        writer.dropped++;
    }
    pthread_mutex_unlock(&writer.lock);
    if (wakes) {
        pthread_cond_signal(&writer.wanted);
    } else if (!batch) {
        write_out(line, size);
    }
}

void log_line(LogLevel level, const char *format, ...) {
    if (level > threshold) {
        return;
    }
    char message[LONGEST_MESSAGE], line[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    size_t used = write_prefix(level, line, sizeof line);
    for (const unsigned char *at = (const unsigned char *)message; *at; at++) {
        if (*at < ' ' || *at >= 0x7F) {
            used += (size_t)sprintf(line + used, "\\x%02x", *at);
        } else {
            line[used++] = (char)*at;
        }
    }
    line[used++] = '\n';
    put(level, line, used);
}

uint64_t log_dropped_lines(void) {
    pthread_mutex_lock(&writer.lock);
    const uint64_t dropped = writer.dropped;
    pthread_mutex_unlock(&writer.lock);
    return dropped;
}

// NULL once batching has ended and all is written.
static Batch *take_batch(void) {
    pthread_mutex_lock(&writer.lock);
    while (writer.filling->size == 0 && !writer.ending) {
        pthread_cond_wait(&writer.wanted, &writer.lock);
    }
    Batch *taken = writer.filling->size > 0 ? writer.filling : NULL;
    writer.filling = taken ? &batches[taken == &batches[0]] : NULL;
    pthread_mutex_unlock(&writer.lock);
    return taken;
}

static void *write_batches(void *unused) {
    uint64_t confessed = 0;
    for (Batch *batch; (batch = take_batch());) {
        write_out(batch->text, batch->size);
        batch->size = 0;
        const uint64_t dropped = log_dropped_lines();
        if (dropped > confessed) {
            log_line(LOG_LEVEL_WARNING, "%" PRIu64 " lines were dropped: the log is not read fast enough",
                     dropped - confessed);
            confessed = dropped;
        }
        usleep(GATHERING_MICROSECONDS);
    }
    return unused;
}

void log_begin_batching(void) {
    pthread_mutex_lock(&writer.lock);
    if (pthread_create(&writer.thread, NULL, write_batches, NULL) == 0) {
        pthread_setname_np(writer.thread, "log");
        writer.filling = &batches[0];
    }
    pthread_mutex_unlock(&writer.lock);
}

void log_end_batching(void) {
    pthread_mutex_lock(&writer.lock);
    const bool batching = writer.filling != NULL;
    writer.ending = true;
    pthread_cond_signal(&writer.wanted);
    pthread_mutex_unlock(&writer.lock);
    if (batching) {
        pthread_timedjoin_np(writer.thread, NULL, &(struct timespec){time(NULL) + LAST_WORDS_SECONDS, 0});
    }
}
