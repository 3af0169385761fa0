// Assimp and OpenCASCADE are large, and can crash or hang on a bad file. So they run in
// a short-lived child process (child/), and nothing that the child says is trusted.
#pragma once

#include "kernels/asset/asset.h"
#include "kernels/base/bytes.h"
#include "protocol/import/exchange.h"

// The path of facetd-import: beside the running program, one folder up, or in ../libexec/facetd.
const char *import_find_program(Pool *pool, Error *error);

// The same for facetd-import-step, which is packaged apart. Without it, the error says what to install.
const char *import_find_step_program(Pool *pool, Error *error);

// Has `program` read the upload, and waits for it. A crash is ERROR_UNREADABLE, running past import-timeout
// ERROR_WORK_LIMIT, and outgrowing import-memory ERROR_MEMORY_LIMIT.
bool import_mesh(const char *program, Bytes upload, const ImportRequest *request, Pool *pool, Asset *asset,
                 Error *error);
