// Lines on stderr. Control characters are escaped, so users' text cannot forge a line.
#pragma once

#include "kernels/base/portable.h"

typedef enum LogLevel { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO, LOG_LEVEL_DEBUG } LogLevel;

// By LogLevel, and then NULL.
extern const char *const LOG_LEVEL_NAMES[];

// Before any thread starts. Under journald, lines carry a priority in place of the time.
void log_start(LogLevel most_detail);

// Between these two, a thread of its own writes the lines in batches, so that a slow reader of stderr holds
// up nobody. Lines that find no room are dropped and counted. The end waits a moment for the last ones.
void log_begin_batching(void);
void log_end_batching(void);
uint64_t log_dropped_lines(void);

void log_line(LogLevel level, const char *format, ...) PRINTF_LIKE(2);
