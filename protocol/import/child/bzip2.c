#include <bzlib.h>
#include <inttypes.h>

#include "kernels/maths/maths.h"
#include "protocol/import/child/decoders.h"

enum { PIECE = 1 << 20 };

// Parallel compressors write several streams, one after another.
bool decode_bzip2(const Decoding *decoding, ArrayList *output, Error *error) {
    Bytes rest = bytes_of_array(decoding->input.items);
    char *content = NULL;
    size_t size = 0, capacity = 0;
    do {
        bz_stream stream = {0};
        int status = BZ2_bzDecompressInit(&stream, 0, 0);
        while (status == BZ_OK && stream.avail_out == 0) {
            if (!POOL_RESERVE(decoding->pool, content, capacity, size + PIECE, error)) {
                return false;
            }
            stream.next_in = (char *)rest.data;
            stream.avail_in = (unsigned)min_u64(rest.size, UINT32_MAX);
            stream.next_out = content + size;
            stream.avail_out = PIECE;
            status = BZ2_bzDecompress(&stream);
            size += PIECE - stream.avail_out;
            if (size > decoding->limits->max_upload) {
                return FAIL(error, ERROR_TOO_LARGE, "it unpacks to more than %" PRIu64 " bytes (max-upload)",
                            decoding->limits->max_upload);
            }
            rest = bytes_of(stream.next_in, rest.data + rest.size - (const uint8_t *)stream.next_in);
        }
        BZ2_bzDecompressEnd(&stream);
        if (status != BZ_STREAM_END) {
            return FAIL(error, ERROR_UNREADABLE, "the bzip2 data is truncated or damaged");
        }
    } while (bytes_start_with(rest, "BZh"));
    return array_list_add(output, array_of_bytes(bytes_of(content, size)), decoding->pool, error);
}
