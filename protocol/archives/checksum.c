#include "protocol/archives/checksum.h"

#include <libdeflate.h>
#include <zlib.h>

#include "kernels/base/threads.h"
#include "kernels/maths/maths.h"

enum { SMALLEST_SHARE = 2 << 20 };

typedef struct Share {
    Bytes bytes;
    uint32_t crc;
} Share;

static void *sum_share(void *untyped) {
    Share *share = untyped;
    share->crc = libdeflate_crc32(0, share->bytes.data, share->bytes.size);
    return NULL;
}

uint32_t crc32_continue(uint32_t crc, Bytes bytes) {
    const size_t count = min_u64(bytes.size / SMALLEST_SHARE, MOST_AT_ONCE);
    if (count < 2) {
        return bytes.size ? libdeflate_crc32(crc, bytes.data, bytes.size) : crc; // a NULL would start afresh
    }
    Share shares[MOST_AT_ONCE];
    for (size_t index = 0; index < count; index++) {
        const size_t start = bytes.size * index / count, end = bytes.size * (index + 1) / count;
        shares[index].bytes = bytes_of(bytes.data + start, end - start);
    }
    run_at_once(sum_share, shares, count, sizeof *shares);
    for (const Share *share = shares; share < shares + count; share++) {
        crc = (uint32_t)crc32_combine(crc, share->crc, (z_off_t)share->bytes.size);
    }
    return crc;
}
