// Names made of hex digits: hashes of content, and random ones.
#pragma once

#include "kernels/base/bytes.h"

enum { DIGEST_LENGTH = 64, RANDOM_NAME_LENGTH = 32 };

typedef struct Digest {
    char text[DIGEST_LENGTH + 1];
} Digest;

// SHA-256 of the pieces, one after the other.
Digest digest_of(const Bytes *pieces, size_t count);

// The same, but no two different lists of pieces hash the same bytes.
Digest digest_of_fields(const Bytes *fields, size_t count);

// The first RANDOM_NAME_LENGTH digits.
Digest digest_shortened(Digest digest);

// RANDOM_NAME_LENGTH digits.
Digest digest_random(void);

uint64_t random_number(void);
