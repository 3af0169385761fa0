#include "server/store/mesh_file.h"

#include <errno.h>
#include <unistd.h>

static bool read_range(int file, uint64_t start, uint64_t end, Pool *pool, Bytes *bytes, Error *error) {
    uint8_t *data = pool_alloc(pool, end - start, 1, error);
    for (*bytes = bytes_of(data, 0); data && bytes->size < end - start;) {
        const ssize_t count =
            pread(file, data + bytes->size, end - start - bytes->size, (off_t)(start + bytes->size));
        if (count <= 0) {
            return FAIL(error, ERROR_NOT_READY, "cannot read a stored file: %s",
                        strerror(count ? errno : EIO));
        }
        bytes->size += count;
    }
    return data != NULL;
}

static bool read_part(Files *files, const FileName *name, bool source, Pool *pool, StoredOutline *outline,
                      Bytes *part, Error *error) {
    Pool passing = {.heap = pool->heap};
    Output whole = {.pool = &passing};
    Bytes start;
    bool ok = files_lend(files, name, &whole, error) &&
              read_range(whole.file, 0, min_u64(whole.size, STORED_OUTLINE_SIZE), &passing, &start, error);
    if (ok) {
        *outline = stored_mesh_outline(start, whole.size);
        ok = source ? read_range(whole.file, outline->decoded_size, whole.size, pool, part, error)
                    : read_range(whole.file, 0, outline->decoded_size, pool, part, error);
    }
    pool_clear(&passing);
    return ok;
}

bool mesh_file_read(Files *files, const FileName *name, Pool *pool, Asset *asset, uint32_t *reader,
                    Error *error) {
    StoredOutline outline;
    Bytes decoded;
    if (!read_part(files, name, false, pool, &outline, &decoded, error)) {
        return false;
    }
    *reader = outline.reader;
    return stored_mesh_read(decoded, pool, asset, error);
}

bool mesh_file_source(Files *files, const FileName *name, Pool *pool, Bytes *source, Error *error) {
    return read_part(files, name, true, pool, &(StoredOutline){0}, source, error);
}
