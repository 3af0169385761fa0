// Unpacking deflate and gzip into a pool.
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/memory/pool.h"

BEGIN_C

// No deflate stream unpacks to more than this many times its size, so a claim of more needs no memory to
// refute.
enum { DEFLATE_BEST_RATIO = 1032 };

// A raw deflate stream of a known size.
bool inflate_exactly(Bytes packed, uint64_t size, Pool *pool, Bytes *content, Error *error);

// One of an unknown size. More than `max_upload` bytes is ERROR_TOO_LARGE.
bool inflate_raw(Bytes packed, uint64_t max_upload, Pool *pool, Bytes *content, Error *error);

// As much of the start of a raw stream or a gzip file as is sound and fits in `room`.
Bytes inflate_start(Bytes packed, bool gzip, uint8_t *room, size_t size);

bool is_gzip(Bytes file);

// All the members of a gzip file, joined. More than `max_upload` bytes is ERROR_TOO_LARGE.
bool inflate_gzip(Bytes file, uint64_t max_upload, Pool *pool, Bytes *content, Error *error);

END_C
