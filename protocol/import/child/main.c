// facetd-import: reads one glTF, FBX or Collada upload for the daemon. protocol/import/exchange.h says how.
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/import/child/confine.h"
#include "protocol/import/child/model.h"
#include "protocol/import/exchange.h"
#include "protocol/mesh/stored.h"

static bool map_request(Limits *limits, Bytes *upload) {
    struct stat facts;
    if (fstat(STDIN_FILENO, &facts) != 0 || (size_t)facts.st_size < sizeof *limits) {
        return false;
    }
    const uint8_t *request = mmap(NULL, facts.st_size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
    if (request == MAP_FAILED) {
        return false;
    }
    memcpy(limits, request, sizeof *limits);
    *upload = bytes_of(request + sizeof *limits, facts.st_size - sizeof *limits);
    return close(STDIN_FILENO) == 0; // so that it cannot be written to, and grow outside every limit
}

static bool convert(Bytes upload, const Limits *limits, Output *stored, Error *error) {
    MeshBuilder builder = builder_open(limits, stored->pool, error);
    MeshSource source;
    Asset asset;
    return source_open(upload, &builder, &source) && model_read(&source, &builder, &asset) &&
           stored_mesh_write(&asset, (Provenance){0}, stored, error);
}

static bool send_bytes(const void *data, size_t size) {
    return fwrite(data, 1, size, stdout) == size;
}

static bool send_mesh(const Output *stored) {
    bool ok = send_bytes(&(ImportReply){ERROR_NONE, stored->size}, sizeof(ImportReply));
    for (size_t piece = 0; ok && piece < stored->piece_count; piece++) {
        ok = send_bytes(stored->pieces[piece].data, stored->pieces[piece].size);
    }
    return ok;
}

static bool send_refusal(Error *error, const Limits *limits) {
    if (error->code == ERROR_BUSY || error->code == ERROR_MEMORY_LIMIT) {
        error_set(error, ERROR_MEMORY_LIMIT,
                  "reading the file takes more than %" PRIu64 " bytes (import-memory)",
                  limits->import_memory);
    }
    const ImportReply reply = {error->code, strlen(error->detail)};
    return send_bytes(&reply, sizeof reply) && send_bytes(error->detail, reply.size);
}

int main(void) {
    Limits limits;
    Bytes upload;
    Error error;
    if (!map_request(&limits, &upload)) {
        fputs("facetd-import is started by facetd, and is of no use alone.\n", stderr);
        return IMPORT_CANNOT_START;
    }
    // These two load a module and a seed from files, which they cannot do later.
    (void)iconv_open("UTF-8", "UTF-16");
    json_object_seed(0);
    Pool pool = {.heap = heap_create(limits.import_memory, &error)};
    if (!pool.heap || !confine(&limits)) {
        _exit(IMPORT_CANNOT_START);
    }
    Output stored = {.pool = &pool};
    const bool sent =
        convert(upload, &limits, &stored, &error) ? send_mesh(&stored) : send_refusal(&error, &limits);
    // Ending is the quickest way to free everything.
    _exit(sent && fflush(stdout) == 0 ? 0 : 1);
}
