// What the daemon and facetd-import say to each other. The child's standard input is a file in memory: an
// ImportRequest, and then the upload. Its standard output is an ImportReply, and then `size` bytes.
#pragma once

#include "kernels/base/limits.h"

typedef struct ImportRequest {
    Limits limits;
    uint64_t member;  // the model's in a zip, or NO_MEMBER
    double tolerance; // as in mesh_read_within
} ImportRequest;

typedef struct ImportReply {
    uint64_t code; // ERROR_NONE before a stored mesh; else the ErrorCode before an error's detail
    uint64_t size;
} ImportReply;

// The status of a child that never came to look at the upload. The dynamic loader uses it too.
enum { IMPORT_CANNOT_START = 127 };
