// glTF, FBX and Collada are read by Assimp, which is large and can crash or hang on a bad file. So it runs in
// a short-lived child process (child/), and nothing that the child says is trusted.
#pragma once

#include "kernels/asset/asset.h"
#include "kernels/base/bytes.h"
#include "kernels/base/limits.h"

// The path of facetd-import: beside the running program, one folder up, or in ../libexec/facetd.
const char *import_find_program(Pool *pool, Error *error);

// Has `program` read the upload, and waits for it. A crash is ERROR_UNREADABLE, running past import-timeout
// ERROR_WORK_LIMIT, and outgrowing import-memory ERROR_MEMORY_LIMIT.
bool import_mesh(const char *program, Bytes upload, const Limits *limits, Pool *pool, Asset *asset,
                 Error *error);
