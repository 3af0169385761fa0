#include "server/base/digest.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <sys/random.h>

static Digest in_hex(const uint8_t *bytes, size_t count) {
    Digest digest = {0};
    base16_encode_update(digest.text, count, bytes);
    return digest;
}

static Digest hash(const Bytes *pieces, size_t count, bool with_sizes) {
    struct sha256_ctx state;
    sha256_init(&state);
    for (const Bytes *piece = pieces; piece < pieces + count; piece++) {
        const uint64_t size = piece->size;
        if (with_sizes) {
            sha256_update(&state, sizeof size, (const uint8_t *)&size);
        }
        if (size > 0) {
            sha256_update(&state, size, piece->data);
        }
    }
    uint8_t bytes[SHA256_DIGEST_SIZE];
    sha256_digest(&state, sizeof bytes, bytes);
    return in_hex(bytes, sizeof bytes);
}

Digest digest_of(const Bytes *pieces, size_t count) {
    return hash(pieces, count, false);
}

Digest digest_of_fields(const Bytes *fields, size_t count) {
    return hash(fields, count, true);
}

Digest digest_shortened(Digest digest) {
    digest.text[RANDOM_NAME_LENGTH] = '\0';
    return digest;
}

Digest digest_random(void) {
    const uint64_t numbers[] = {random_number(), random_number()};
    return in_hex((const uint8_t *)numbers, sizeof numbers);
}

uint64_t random_number(void) {
    uint64_t number = 0;
    while (getrandom(&number, sizeof number, 0) != sizeof number) {
        // Only a signal during early boot cuts short so small a read.
    }
    return number;
}
