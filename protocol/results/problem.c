#include "protocol/results/problem.h"

#include "protocol/text/json.h"

static const struct {
    unsigned status;
    const char *name, *title;
} PROBLEMS[ERROR_CODE_COUNT] = {
    [ERROR_NONE] = {500, "internal", "Internal error"},
    [ERROR_INVALID] = {400, "invalid_parameter", "Invalid parameter"},
    [ERROR_UNKNOWN] = {400, "unknown_parameter", "Unknown parameter"},
    [ERROR_UNREADABLE] = {400, "unreadable_input", "Unreadable input"},
    [ERROR_UNSUPPORTED] = {400, "unsupported_format", "Unsupported format"},
    [ERROR_UNAUTHORIZED] = {401, "unauthorized", "A valid token is needed"},
    [ERROR_FORBIDDEN] = {403, "forbidden", "Not allowed"},
    [ERROR_NOT_FOUND] = {404, "not_found", "Not found"},
    [ERROR_METHOD] = {405, "method_not_allowed", "Method not allowed"},
    [ERROR_CONFLICT] = {409, "conflict", "Conflict with stored state"},
    [ERROR_CANCELLED] = {409, "cancelled", "Cancelled"},
    [ERROR_PRECONDITION] = {412, "precondition_failed", "Precondition failed"},
    [ERROR_TOO_LARGE] = {413, "too_large", "Past a size limit"},
    [ERROR_WORK_LIMIT] = {422, "work_limit", "Past a work limit"},
    [ERROR_MEMORY_LIMIT] = {422, "memory_limit", "Past the memory budget"},
    [ERROR_KEY_REUSED] = {422, "idempotency_key_reused", "Idempotency key used for other input"},
    [ERROR_BUSY] = {429, "busy", "No room just now"},
    [ERROR_DEVICE_MEMORY] = {429, "busy", "No room just now"},
    [ERROR_INTERNAL] = {500, "internal", "Internal error"},
    [ERROR_DEVICE_FAULT] = {500, "device_fault", "The device failed"},
    [ERROR_NOT_READY] = {503, "not_ready", "Not ready"},
    [ERROR_DEADLINE] = {504, "deadline_exceeded", "Past its deadline"},
    [ERROR_STORAGE_FULL] = {507, "storage_full", "Out of storage"},
    [ERROR_QUOTA] = {507, "storage_full", "Out of storage"},
};

unsigned problem_status(ErrorCode code) {
    return PROBLEMS[code].status;
}

const char *problem_name(ErrorCode code) {
    return PROBLEMS[code].name;
}

ErrorCode problem_named(const char *name) {
    for (ErrorCode code = ERROR_NONE + 1; code < ERROR_CODE_COUNT; code++) {
        if (strcmp(PROBLEMS[code].name, name) == 0) {
            return code;
        }
    }
    return ERROR_INTERNAL;
}

json_t *problem_document(const Error *error) {
    const char *name = problem_name(error->code);
    return json_pack("{ss+ ss si ss so}", "type", "urn:facetd:problem:", name, "title",
                     PROBLEMS[error->code].title, "status", (int)problem_status(error->code), "code", name,
                     "detail", json_string_lossy(error->detail));
}
