// Lines on stderr. Control characters are escaped, so users' text cannot forge a line.
#pragma once

#include "kernels/values/portable.h"

typedef enum LogLevel { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO, LOG_LEVEL_DEBUG } LogLevel;

// By LogLevel, and then NULL.
extern const char *const LOG_LEVEL_NAMES[];

// Before any thread starts. Under journald, lines carry a priority in place of the time.
void log_start(LogLevel most_detail);

void log_line(LogLevel level, const char *format, ...) PRINTF_LIKE(2);
