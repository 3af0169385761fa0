#include "server/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LONGEST_MESSAGE = 1024 };

const char *const LOG_LEVEL_NAMES[] = {"error", "warning", "info", "debug", NULL};
static const int SYSLOG_PRIORITIES[] = {3, 4, 6, 7};

// A process has one stderr, so this is the one piece of global state.
static LogLevel threshold = LOG_LEVEL_WARNING;
static bool to_journal;

void log_start(LogLevel most_detail) {
    threshold = most_detail;
    to_journal = getenv("JOURNAL_STREAM") != NULL;
}

static size_t write_prefix(LogLevel level, char *line, size_t size) {
    if (to_journal) {
        return (size_t)snprintf(line, size, "<%d>", SYSLOG_PRIORITIES[level]);
    }
    struct timespec now;
    struct tm date;
    clock_gettime(CLOCK_REALTIME, &now);
    const size_t used = strftime(line, size, "%FT%T", gmtime_r(&now.tv_sec, &date));
    return used + (size_t)snprintf(line + used, size - used, ".%03ldZ %s ", now.tv_nsec / 1000000,
                                   LOG_LEVEL_NAMES[level]);
}

void log_line(LogLevel level, const char *format, ...) {
    if (level > threshold) {
        return;
    }
    char message[LONGEST_MESSAGE], line[4 * LONGEST_MESSAGE + 64];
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
    fwrite(line, 1, used, stderr);
}
