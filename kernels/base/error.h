// Errors are values: a function that can fail returns false (or NULL) and fills its last argument.
#pragma once

#include "kernels/base/portable.h"

BEGIN_C

// protocol/results/problem.c gives each one its HTTP status and its public code.
typedef enum ErrorCode {
    ERROR_NONE,
    ERROR_INVALID,       // a parameter or value that cannot be accepted
    ERROR_UNKNOWN,       // a parameter that the route does not have
    ERROR_UNREADABLE,    // a damaged or truncated file or body
    ERROR_UNSUPPORTED,   // a sound file of a kind that is not taken
    ERROR_UNAUTHORIZED,  // no valid token
    ERROR_FORBIDDEN,     // a role, origin or host that is not allowed
    ERROR_NOT_FOUND,     // an unknown route, id or name
    ERROR_METHOD,        // a known route, but not with this method
    ERROR_CONFLICT,      // at odds with stored state
    ERROR_CANCELLED,     // stopped at its client's wish
    ERROR_PRECONDITION,  // If-Match or If-None-Match does not hold
    ERROR_TOO_LARGE,     // input past a size limit
    ERROR_WORK_LIMIT,    // valid, but its work or its result is past a limit
    ERROR_MEMORY_LIMIT,  // valid, but can never fit the memory budget
    ERROR_KEY_REUSED,    // an idempotency key seen before with other input
    ERROR_BUSY,          // no room just now
    ERROR_DEVICE_MEMORY, // no device memory just now
    ERROR_INTERNAL,      // our fault
    ERROR_DEVICE_FAULT,  // the device is lost to this process
    ERROR_NOT_READY,     // starting or stopping
    ERROR_DEADLINE,      // past its timeout
    ERROR_STORAGE_FULL,  // the disk is full
    ERROR_QUOTA,         // past the store's quota
    ERROR_CODE_COUNT,
} ErrorCode;

enum { ERROR_DETAIL_SIZE = 480 };

typedef struct Error {
    ErrorCode code;
    // Names the field, row, line or byte at fault and what would be accepted. It may quote users' bytes:
    // whoever writes it out escapes it.
    char detail[ERROR_DETAIL_SIZE];
} Error;

void error_set(Error *error, ErrorCode code, const char *format, ...) PRINTF_LIKE(3);

// Puts context before the detail, as "context: detail".
void error_wrap(Error *error, const char *format, ...) PRINTF_LIKE(2);

// For `return FAIL(error, ERROR_INVALID, "...")`. Macros, so that analysers see the false.
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
#define FAIL_WITHIN(error, ...) (error_wrap(error, __VA_ARGS__), false)

END_C
