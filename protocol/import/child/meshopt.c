// EXT_meshopt_compression, through meshoptimizer. The daemon has checked that mode, filter and sizes agree.
#include "protocol/import/meshopt.h"

#include <inttypes.h>
#include <meshoptimizer.h>

#include "protocol/import/child/decoders.h"

static bool unpack(const MeshoptStream *stream, Bytes packed, void *target) {
    static int (*const DECODERS[])(void *, size_t, size_t, const unsigned char *,
                                   size_t) = {[MESHOPT_ATTRIBUTES] = meshopt_decodeVertexBuffer,
                                              [MESHOPT_TRIANGLES] = meshopt_decodeIndexBuffer,
                                              [MESHOPT_INDICES] = meshopt_decodeIndexSequence};
    static void (*const FILTERS[])(void *, size_t,
                                   size_t) = {[MESHOPT_OCTAHEDRAL] = meshopt_decodeFilterOct,
                                              [MESHOPT_QUATERNION] = meshopt_decodeFilterQuat,
                                              [MESHOPT_EXPONENTIAL] = meshopt_decodeFilterExp};
    const bool ok =
        DECODERS[stream->mode](target, stream->count, stream->stride, packed.data, packed.size) == 0;
    if (ok && FILTERS[stream->filter]) {
        FILTERS[stream->filter](target, stream->count, stream->stride);
    }
    return ok;
}

bool decode_meshopt(const Decoding *decoding, ArrayList *output, Error *error) {
    for (size_t index = 0; index + 1 < decoding->input.count; index += 2) {
        const MeshoptStream *stream = decoding->input.items[index].data;
        void *target = pool_alloc(decoding->pool, stream->count, stream->stride, error);
        if (!target ||
            !array_list_add(output, array_of_bytes(bytes_of(target, stream->count * stream->stride)),
                            decoding->pool, error)) {
            return false;
        }
        if (!unpack(stream, bytes_of_array(&decoding->input.items[index + 1]), target)) {
            return FAIL(error, ERROR_UNREADABLE,
                        "bufferViews[%" PRIu64 "]: its meshopt stream is damaged, or of a later version than "
                        "EXT_meshopt_compression's",
                        stream->view);
        }
    }
    return true;
}
