#include "protocol/requests/body.h"

#include "protocol/archives/inflate.h"
#include "protocol/arrays/npy.h"
#include "protocol/images/image.h"
#include "protocol/requests/multipart.h"
#include "protocol/volumes/volume.h"

enum { STL_HEADER = 80, STL_PREAMBLE = 84, STL_TRIANGLE = 50 };

// Its header is free text that may start as any other kind does. Its size gives it away.
static bool is_binary_stl(Bytes file) {
    uint32_t count;
    return file.size >= STL_PREAMBLE && memcpy(&count, file.data + STL_HEADER, sizeof count) &&
           file.size == STL_PREAMBLE + (uint64_t)count * STL_TRIANGLE;
}

static bool is_json(Bytes file) {
    // An STL of the wrong size still has a small top byte in its count, which no text has.
    if (file.size >= STL_PREAMBLE && file.data[STL_PREAMBLE - 1] < '\t') {
        return false;
    }
    size_t at = bytes_start_with(file, "\xEF\xBB\xBF") ? 3 : 0;
    while (at < file.size && file.data[at] && strchr(" \t\r\n", file.data[at])) {
        at++;
    }
    return at < file.size && (file.data[at] == '{' || file.data[at] == '[');
}

static BodyKind kind_of(Bytes file) {
    return file.size == 0                    ? BODY_NONE
           : is_binary_stl(file)             ? BODY_OTHER
           : is_npy(file)                    ? BODY_NPY
           : is_npz(file)                    ? BODY_NPZ
           : is_volume_file(file)            ? BODY_VOLUME
           : is_image(file) || is_tiff(file) ? BODY_IMAGE
           : is_json(file)                   ? BODY_JSON
                                             : BODY_OTHER;
}

static bool take_gzip_off(Bytes *bytes, const Limits *limits, Pool *pool, Error *error) {
    return !is_gzip(*bytes) || is_binary_stl(*bytes) ||
           inflate_gzip(*bytes, limits->max_upload, pool, bytes, error);
}

bool body_unwrap(Bytes raw, const char *content_type, const Limits *limits, Pool *pool, Body *body,
                 Error *error) {
    *body = (Body){.file = raw};
    // The first gzip may be the transport's, and the second the file's own.
    if (!take_gzip_off(&body->file, limits, pool, error) ||
        (body->file.size > 0 && is_multipart(content_type) &&
         !multipart_split(body->file, content_type, &body->file, &body->params, error)) ||
        !take_gzip_off(&body->file, limits, pool, error)) {
        return false;
    }
    body->kind = kind_of(body->file);
    return true;
}
