#include "protocol/images/png_rows.h"

#include <libdeflate.h>
#include <png.h>
#include <stdlib.h>

enum {
    LARGEST = 16 << 20, // packed or unpacked: some 50 ms of work that cannot be stopped
    FIELD = 4,          // a chunk has a length, a type, its data and a CRC
    ANCILLARY = 0x20,   // in a type's first letter
};

// Returns the size of the zlib stream, or 0 unless the chunks are sound as far as the last.
static size_t join_stream(Bytes rest, uint8_t *stream) {
    for (size_t size = 0; rest.size >= 3 * FIELD;) {
        const size_t length = png_get_uint_32(rest.data);
        const uint8_t *type = rest.data + FIELD, *data = type + FIELD;
        if (length > rest.size - 3 * FIELD ||
            libdeflate_crc32(0, type, FIELD + length) != png_get_uint_32(data + length)) {
            return 0;
        }
        if (memcmp(type, "IDAT", FIELD) == 0) {
            memcpy(stream + size, data, length);
            size += length;
        } else if (!(type[0] & ANCILLARY)) {
            return memcmp(type, "IEND", FIELD) == 0 ? size : 0;
        }
        rest = bytes_of(data + length + FIELD, rest.size - length - 3 * FIELD);
    }
    return 0;
}

static bool unpack(const uint8_t *stream, size_t size, uint8_t *target, size_t target_size) {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const bool ok =
        inflater && !libdeflate_zlib_decompress(inflater, stream, size, target, target_size, NULL);
    libdeflate_free_decompressor(inflater);
    return ok;
}

static int paeth(int left, int above, int corner) {
    const int off_left = abs(above - corner), off_above = abs(left - corner);
    const int off_corner = abs(left + above - 2 * corner);
    const int other = off_above <= off_corner ? above : corner;
    return off_left <= (off_above < off_corner ? off_above : off_corner) ? left : other;
}

// `given` starts with the filter's number.
static bool unfilter(const PngRows *rows, const uint8_t *restrict given, const uint8_t *restrict above,
                     uint8_t *restrict row) {
    const size_t size = rows->size, back = rows->pixel_size;
    switch (*given++) {
    case PNG_FILTER_VALUE_NONE:
        memcpy(row, given, size);
        return true;
    case PNG_FILTER_VALUE_SUB:
        for (size_t at = 0; at < size; at++) {
            row[at] = given[at] + (at < back ? 0 : row[at - back]);
        }
        return true;
    case PNG_FILTER_VALUE_UP:
        for (size_t at = 0; at < size; at++) {
            row[at] = given[at] + above[at];
        }
        return true;
    case PNG_FILTER_VALUE_AVG:
        for (size_t at = 0; at < size; at++) {
            row[at] = given[at] + (above[at] + (at < back ? 0 : row[at - back])) / 2;
        }
        return true;
    case PNG_FILTER_VALUE_PAETH:
        for (size_t at = 0; at < size; at++) {
            row[at] =
                given[at] + (at < back ? above[at] : paeth(row[at - back], above[at], above[at - back]));
        }
        return true;
    default:
        return false;
    }
}

bool png_rows_read(Bytes chunks, PngRows rows, Pool *pool, uint8_t *samples) {
    const size_t filtered_size = rows.count * (1 + rows.size);
    if (chunks.size > LARGEST || filtered_size > LARGEST) {
        return false;
    }
    uint8_t *zeros = pool_alloc(pool, rows.size + filtered_size + chunks.size, 1, &(Error){0});
    if (!zeros) {
        return false;
    }
    memset(zeros, 0, rows.size); // the row above the first
    uint8_t *filtered = zeros + rows.size, *stream = filtered + filtered_size;
    bool ok = unpack(stream, join_stream(chunks, stream), filtered, filtered_size);
    for (size_t y = 0; ok && y < rows.count; y++) {
        uint8_t *row = samples + y * rows.size;
        ok = unfilter(&rows, filtered + y * (1 + rows.size), y > 0 ? row - rows.size : zeros, row);
    }
    uint16_t *wide = (uint16_t *)samples;
    for (size_t at = 0; ok && rows.sample_size == 2 && at < rows.count * rows.size / 2; at++) {
        wide[at] = __builtin_bswap16(wide[at]);
    }
    pool_free(pool, zeros);
    return ok;
}
