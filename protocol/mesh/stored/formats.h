// What the readers of the stored formats share. They check every promise of Asset, because the importer's
// child process, which is not trusted, answers in the stored form too.
#pragma once

#include "protocol/mesh/stored.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are stored as they lie in memory");

#define STORED_MAGIC "facetmsh"

enum { STORED_ALIGNMENT = 16 };

// Takes a file whose checksum was right, less that checksum, and leaves the rest to stored_check.
bool stored_read_format_1(Bytes file, Pool *pool, Asset *asset, Error *error);

// Of an asset whose arrays are as long as its counts say.
bool stored_check(const Asset *asset, Error *error);

static inline bool stored_damaged(Error *error, const char *what) {
    return FAIL(error, ERROR_UNREADABLE, "the stored mesh is damaged: %s", what);
}
