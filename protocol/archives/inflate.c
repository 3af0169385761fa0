#include "protocol/archives/inflate.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <zlib.h>

#include "kernels/base/stop.h"
#include "kernels/maths/maths.h"

typedef struct libdeflate_decompressor Inflater;

static void free_inflater(void *inflater) {
    libdeflate_free_decompressor(inflater);
}

static Inflater *open_inflater(Pool *pool, Error *error) {
    Inflater *inflater = libdeflate_alloc_decompressor();
    if (!inflater) {
        error_set(error, ERROR_BUSY, "out of host memory");
    }
    return inflater && pool_defer(pool, free_inflater, inflater, error) ? inflater : NULL;
}

bool inflate_exactly(Bytes packed, uint64_t size, Pool *pool, Bytes *content, Error *error) {
    if (size / DEFLATE_BEST_RATIO > packed.size) {
        return FAIL(error, ERROR_UNREADABLE,
                    "%zu compressed bytes cannot hold the %" PRIu64 " that it claims", packed.size, size);
    }
    Inflater *inflater = open_inflater(pool, error);
    uint8_t *data = inflater ? pool_alloc(pool, size, 1, error) : NULL;
    if (!data) {
        return false;
    }
    if (libdeflate_deflate_decompress(inflater, packed.data, packed.size, data, size, NULL)) {
        return FAIL(error, ERROR_UNREADABLE, "its compressed data is damaged");
    }
    *content = bytes_of(data, size);
    return true;
}

bool inflate_raw(Bytes packed, uint64_t max_upload, Pool *pool, Bytes *content, Error *error) {
    Inflater *inflater = open_inflater(pool, error);
    for (uint64_t wanted = packed.size * 4 + 4096; inflater && stop_check(error); wanted *= 4) {
        size_t capacity = min_u64(wanted, max_upload), size = 0;
        uint8_t *data = pool_alloc(pool, capacity, 1, error);
        if (!data) {
            return false;
        }
        const enum libdeflate_result result =
            libdeflate_deflate_decompress(inflater, packed.data, packed.size, data, capacity, &size);
        if (result == LIBDEFLATE_SUCCESS) {
            *content = bytes_of(pool_resize(pool, data, size, 1, error), size);
            return content->data != NULL;
        }
        pool_free(pool, data);
        if (result != LIBDEFLATE_INSUFFICIENT_SPACE) {
            return FAIL(error, ERROR_UNREADABLE, "its compressed data is truncated or damaged");
        }
        if (capacity == max_upload) {
            return FAIL(error, ERROR_TOO_LARGE, "it unpacks to more than max-upload allows");
        }
    }
    return false;
}

// libdeflate cannot stop early, so this is zlib's work. A stream can be long and give nothing, so only its
// start is offered.
Bytes inflate_start(Bytes packed, bool gzip, uint8_t *room, size_t size) {
    z_stream stream = {.next_in = (uint8_t *)packed.data,
                       .avail_in = (unsigned)min_u64(packed.size, 2 * size + 4096),
                       .next_out = room,
                       .avail_out = (unsigned)size};
    if (inflateInit2(&stream, gzip ? 16 + MAX_WBITS : -MAX_WBITS) == Z_OK) {
        inflate(&stream, Z_SYNC_FLUSH);
        inflateEnd(&stream);
    }
    return bytes_of(room, size - stream.avail_out);
}

bool is_gzip(Bytes file) {
    return bytes_start_with(file, "\x1F\x8B\x08");
}

// libdeflate wants the room beforehand. The size at the file's end is right for most files and rubbish in a
// truncated one, so it only shortens a step that would be taken anyway.
static uint64_t next_capacity(Bytes file, uint64_t capacity) {
    uint32_t claimed = 0;
    if (file.size >= sizeof claimed) {
        memcpy(&claimed, file.data + file.size - sizeof claimed, sizeof claimed);
    }
    const uint64_t step = capacity ? capacity * 4 : file.size * 8 + 4096;
    return claimed > capacity && claimed < step ? claimed : step;
}

// Tapes and some archivers pad a file with zeros.
static bool is_padding(Bytes rest) {
    return rest.size == 0 || (rest.data[0] == 0 && memcmp(rest.data, rest.data + 1, rest.size - 1) == 0);
}

bool inflate_gzip(Bytes file, uint64_t max_upload, Pool *pool, Bytes *content, Error *error) {
    Inflater *inflater = open_inflater(pool, error);
    size_t size = 0, capacity = min_u64(next_capacity(file, 0), max_upload);
    uint8_t *data = inflater ? pool_alloc(pool, capacity, 1, error) : NULL;
    for (Bytes rest = file; data && !is_padding(rest);) {
        if (!stop_check(error)) {
            return false;
        }
        size_t taken, made;
        const enum libdeflate_result result = libdeflate_gzip_decompress_ex(
            inflater, rest.data, rest.size, data + size, capacity - size, &taken, &made);
        if (result == LIBDEFLATE_SUCCESS) {
            rest = bytes_of(rest.data + taken, rest.size - taken);
            size += made;
        } else if (result != LIBDEFLATE_INSUFFICIENT_SPACE) {
            return FAIL(error, ERROR_UNREADABLE, "the gzip data from byte %zu on is truncated or damaged",
                        file.size - rest.size);
        } else if (capacity == max_upload) {
            return FAIL(error, ERROR_TOO_LARGE,
                        "the body unpacks to more than %" PRIu64 " bytes (max-upload)", max_upload);
        } else {
            capacity = min_u64(next_capacity(file, capacity), max_upload);
            data = pool_resize(pool, data, capacity, 1, error);
        }
    }
    if (data && size < capacity) {
        data = pool_resize(pool, data, size, 1, error);
    }
    *content = bytes_of(data, size);
    return data != NULL;
}
