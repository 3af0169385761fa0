// An importer runs one decoder for the daemon. protocol/import/exchange.h says how.
#include <iconv.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/import/child/confine.h"
#include "protocol/import/child/decoders.h"
#include "protocol/import/exchange.h"

static bool map_request(ImportRequest *head, Bytes *input) {
    struct stat facts;
    if (fstat(STDIN_FILENO, &facts) != 0 || (size_t)facts.st_size < sizeof *head) {
        return false;
    }
    const uint8_t *request = mmap(NULL, facts.st_size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
    if (request == MAP_FAILED) {
        return false;
    }
    memcpy(head, request, sizeof *head);
    *input = bytes_of(request + sizeof *head, facts.st_size - sizeof *head);
    return close(STDIN_FILENO) == 0; // so that it cannot be written to, and grow outside every limit
}

static bool decode(const Decoding *decoding, ArrayList *output, Error *error) {
    *output = (ArrayList){0};
    for (const NamedDecoder *row = IMPORTER_DECODERS; row->name; row++) {
        if (strcmp(row->name, decoding->decoder) == 0) {
            return row->decode(decoding, output, error);
        }
    }
    return FAIL(error, ERROR_UNSUPPORTED, "this importer has no decoder \"%s\"", decoding->decoder);
}

static bool answer(const ImportRequest *request, Bytes input, Output *reply, Error *error) {
    Decoding decoding = {request->decoder, .limits = &request->limits, .pool = reply->pool};
    ArrayList output;
    if (!exchange_read_arrays(input, reply->pool, &decoding.input, error) ||
        !decode(&decoding, &output, error)) {
        return false;
    }
    exchange_write_arrays(&output, reply);
    return output_ok(reply, error);
}

// Libraries print to the standard output, so the reply goes by a copy of it, and their words go nowhere.
static FILE *reply_stream;

static bool send_bytes(const void *data, size_t size) {
    return fwrite(data, 1, size, reply_stream) == size;
}

static bool send_arrays(const Output *arrays) {
    bool ok = send_bytes(&(ImportReply){ERROR_NONE, arrays->size}, sizeof(ImportReply));
    for (size_t piece = 0; ok && piece < arrays->piece_count; piece++) {
        ok = send_bytes(arrays->pieces[piece].data, arrays->pieces[piece].size);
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
    Bytes input;
    Error error;
    if (!map_request(&request, &input)) {
        fputs("facetd-import is started by facetd, and is of no use alone.\n", stderr);
        return IMPORT_CANNOT_START;
    }
    // These two load a module and a seed from files, which they cannot do later.
    (void)iconv_open("UTF-8", "UTF-16");
    json_object_seed(0);
    import_decode_here = decode;
    Pool pool = {.heap = heap_create(request.limits.import_memory, &error)};
    reply_stream = fdopen(dup(STDOUT_FILENO), "w");
    if (!reply_stream || dup2(STDERR_FILENO, STDOUT_FILENO) < 0 || !pool.heap || !confine(&request.limits)) {
        _exit(IMPORT_CANNOT_START);
    }
    Output arrays = {.pool = &pool};
    const bool sent = answer(&request, input, &arrays, &error) ? send_arrays(&arrays)
                                                               : send_refusal(&error, &request.limits);
    // Ending is the quickest way to free everything.
    _exit(sent && fflush(reply_stream) == 0 ? 0 : 1);
}
