// multipart/form-data (RFC 7578), as `curl -F` and browsers send it: one file and an optional `params`.
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/base/error.h"

BEGIN_C

// `content_type` may be NULL.
bool is_multipart(const char *content_type);

// Both results point into `form`, and are empty where it has no such part.
bool multipart_split(Bytes form, const char *content_type, Bytes *file, Bytes *params, Error *error);

END_C
