#include "kernels/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(Error *error, ErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->code = code;
    vsnprintf(error->detail, sizeof error->detail, format, arguments);
    va_end(arguments);
}

void error_wrap(Error *error, const char *format, ...) {
    const Error inner = *error;
    char context[ERROR_DETAIL_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_set(error, inner.code, "%s: %s", context, inner.detail);
}
