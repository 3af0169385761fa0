// A zip in memory, whose members are found as a model's files name each other.
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/base/limits.h"
#include "kernels/memory/pool.h"

typedef struct Archive Archive;

#define NO_MEMBER SIZE_MAX

// `pool` owns it. All that is read from it counts against one max-upload.
Archive *archive_open(Bytes file, const Limits *limits, Pool *pool, Error *error);

size_t archive_count(const Archive *archive);
const char *archive_name(const Archive *archive, size_t member);

// The member that the one called `beside` means by `name`, or NO_MEMBER. Letter case, backslashes and %20 do
// not matter. Files often keep paths from their author's disk, so a bare file name is tried last. `archive`
// may be NULL.
size_t archive_find(const Archive *archive, const char *beside, Bytes name);

// Is given a member piece by piece.
typedef bool ArchiveSink(void *context, Bytes piece, Error *error);
bool archive_stream(Archive *archive, size_t member, ArchiveSink *sink, void *context, Error *error);

// A whole member, as one block of `pool`.
bool archive_read(Archive *archive, size_t member, Pool *pool, Bytes *content, Error *error);
