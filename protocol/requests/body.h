// A request's body, with gzip and multipart taken off and its kind told from its content.
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/base/limits.h"
#include "kernels/memory/pool.h"

BEGIN_C

typedef enum BodyKind {
    BODY_NONE,
    BODY_JSON, // starts as a JSON object or array does, perhaps after a BOM; it may yet be glTF
    BODY_NPY,
    BODY_NPZ,
    BODY_IMAGE,
    BODY_VOLUME, // a scan, or a zip that holds one
    BODY_OTHER,  // a mesh file, or nothing that we know
} BodyKind;

typedef struct Body {
    BodyKind kind;
    Bytes file;
    Bytes params; // a multipart body's part of that name; else empty
} Body;

// The body points into `raw` or into `pool`. `content_type` may be NULL.
bool body_unwrap(Bytes raw, const char *content_type, const Limits *limits, Pool *pool, Body *body,
                 Error *error);

END_C
