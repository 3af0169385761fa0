// The form in which the store keeps an asset: decoded, versioned and checksummed, and then the file that it
// was decoded from. docs/internals/stored-formats.md gives the layouts, which must stay readable for ever.
#pragma once

#include "kernels/asset/asset.h"
#include "protocol/results/output.h"

// Where an asset came from. It is all zero for one that a job made or that came as arrays.
typedef struct Provenance {
    uint32_t reader; // the MESH_READER_VERSION that decoded it
    Bytes source;    // the uploaded file
} Provenance;

// Equal input gives equal bytes. It must last as long as the output.
bool stored_mesh_write(const Asset *asset, Provenance provenance, Output *output, Error *error);

// What the first bytes of a stored file say about the rest. Format 1 has reader 0 and no source.
typedef struct StoredOutline {
    uint32_t reader;
    uint64_t decoded_size; // the source follows these bytes
} StoredOutline;

enum { STORED_OUTLINE_SIZE = 32 };

// `start` is the beginning of a file of `file_size` bytes. One that makes no sense is taken to be all decoded
// part, so that stored_mesh_read says what is wrong with it.
StoredOutline stored_mesh_outline(Bytes start, uint64_t file_size);

// `file` is the decoded part at least. The asset points into it, so it is aligned to 16 bytes and outlasts
// the asset. Damage is ERROR_UNREADABLE, and a newer version ERROR_UNSUPPORTED.
bool stored_mesh_read(Bytes file, Pool *pool, Asset *asset, Error *error);
