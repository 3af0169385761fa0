#include "protocol/archives/checksum.h"

#include <libdeflate.h>
#include <pthread.h>
#include <zlib.h>

#include "kernels/maths/maths.h"

enum { SMALLEST_SHARE = 2 << 20, MOST_SHARES = 8 };

typedef struct Share {
    Bytes bytes;
    uint32_t crc;
    pthread_t thread;
    bool started;
} Share;

static void *sum_share(void *untyped) {
    Share *share = untyped;
    share->crc = libdeflate_crc32(0, share->bytes.data, share->bytes.size);
    return NULL;
}

uint32_t crc32_continue(uint32_t crc, Bytes bytes) {
    const size_t count = min_u64(bytes.size / SMALLEST_SHARE, MOST_SHARES);
    if (count < 2) {
        return bytes.size ? libdeflate_crc32(crc, bytes.data, bytes.size) : crc; // a NULL would start afresh
    }
    Share shares[MOST_SHARES];
    for (size_t index = 0; index < count; index++) {
        const size_t start = bytes.size * index / count, end = bytes.size * (index + 1) / count;
        Share *share = &shares[index];
        share->bytes = bytes_of(bytes.data + start, end - start);
        share->started = index > 0 && pthread_create(&share->thread, NULL, sum_share, share) == 0;
    }
    for (Share *share = shares; share < shares + count; share++) {
        if (share->started) {
            pthread_join(share->thread, NULL);
        } else {
            sum_share(share);
        }
        crc = (uint32_t)crc32_combine(crc, share->crc, (z_off_t)share->bytes.size);
    }
    return crc;
}
