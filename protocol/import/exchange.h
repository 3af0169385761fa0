// What the daemon and facetd-import say to each other. The child's standard input is a file in memory: an
// ImportRequest, and then a list of arrays. Its standard output is an ImportReply, and then `size` bytes: a
// list of arrays, or the detail of an error.
#pragma once

#include "protocol/import/import.h"
#include "protocol/results/output.h"

typedef struct ImportRequest {
    ALIGNED(16) char decoder[32]; // its name, padded with zeros
    Limits limits;
} ImportRequest;

typedef struct ImportReply {
    uint64_t code; // an ErrorCode
    uint64_t size;
} ImportReply;

// The status of a child that never came to look at its input. The dynamic loader uses it too.
enum { IMPORT_CANNOT_START = 127 };

// The arrays must last as long as the output.
void exchange_write_arrays(const ArrayList *arrays, Output *output);

// The arrays point into `bytes`, which are aligned to 16. Their types and sizes are checked.
bool exchange_read_arrays(Bytes bytes, Pool *pool, ArrayList *arrays, Error *error);

// ERROR_UNREADABLE, for a reply that breaks its decoder's promises.
static inline bool exchange_refuse(Error *error) {
    return FAIL(error, ERROR_UNREADABLE, "the file made the importer answer nonsense");
}
