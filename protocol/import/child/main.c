// An importer reads one upload for the daemon. protocol/import/exchange.h says how.
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/import/child/confine.h"
#include "protocol/import/child/readers.h"
#include "protocol/import/exchange.h"
#include "protocol/mesh/stored.h"

static bool map_request(ImportRequest *head, Bytes *upload) {
    struct stat facts;
    if (fstat(STDIN_FILENO, &facts) != 0 || (size_t)facts.st_size < sizeof *head) {
        return false;
    }
    const uint8_t *request = mmap(NULL, facts.st_size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
    if (request == MAP_FAILED) {
        return false;
    }
    memcpy(head, request, sizeof *head);
    *upload = bytes_of(request + sizeof *head, facts.st_size - sizeof *head);
    return close(STDIN_FILENO) == 0; // so that it cannot be written to, and grow outside every limit
}

// The daemon has chosen among a zip's models. They are listed again for the warnings.
static bool convert(Bytes upload, const ImportRequest *request, Output *stored, Error *error) {
    MeshBuilder builder = builder_open(&request->limits, stored->pool, error);
    MeshSource whole, source;
    size_t *members, count;
    if (!source_open(upload, &builder, &whole)) {
        return false;
    }
    whole.tolerance = request->tolerance;
    source = whole;
    Asset asset;
    return (request->member == NO_MEMBER ||
            (source_list_models(&whole, &builder, &members, &count) &&
             source_open_member(&whole, request->member, &builder, &source))) &&
           importer_read(&source, &builder, &asset) &&
           stored_mesh_write(&asset, (Provenance){0}, stored, error);
}

// Libraries print to the standard output, so the reply goes by a copy of it, and their words go nowhere.
static FILE *reply_stream;

static bool send_bytes(const void *data, size_t size) {
    return fwrite(data, 1, size, reply_stream) == size;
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
    ImportRequest request;
    Bytes upload;
    Error error;
    if (!map_request(&request, &upload)) {
        fputs("facetd-import is started by facetd, and is of no use alone.\n", stderr);
        return IMPORT_CANNOT_START;
    }
    // These two load a module and a seed from files, which they cannot do later.
    (void)iconv_open("UTF-8", "UTF-16");
    json_object_seed(0);
    Pool pool = {.heap = heap_create(request.limits.import_memory, &error)};
    reply_stream = fdopen(dup(STDOUT_FILENO), "w");
    if (!reply_stream || dup2(STDERR_FILENO, STDOUT_FILENO) < 0 || !pool.heap || !confine(&request.limits)) {
        _exit(IMPORT_CANNOT_START);
    }
    Output stored = {.pool = &pool};
    const bool sent = convert(upload, &request, &stored, &error) ? send_mesh(&stored)
                                                                 : send_refusal(&error, &request.limits);
    // Ending is the quickest way to free everything.
    _exit(sent && fflush(reply_stream) == 0 ? 0 : 1);
}
