// Errors as RFC 9457 problem documents.
#pragma once

#include <jansson.h>

#include "kernels/base/error.h"

#define PROBLEM_MEDIA_TYPE "application/problem+json"

unsigned problem_status(ErrorCode code);

// The stable `code` that programs match on.
const char *problem_name(ErrorCode code);

// The first code with that name, or ERROR_INTERNAL.
ErrorCode problem_named(const char *name);

json_t *problem_document(const Error *error);
