// The stored form, with its checksum mended, as a subverted importer would send it.
#include <libdeflate.h>

#include "protocol/mesh/stored.h"
#include "tests/fuzz/support/meshes.h"

bool try_input(Trial *trial) {
    const size_t size = trial->input.size;
    uint8_t *file = pool_copy(&trial->pool, trial->input.data, size, 1, &trial->error);
    REQUIRE(trial, file);
    uint32_t checksum;
    if (size >= sizeof checksum) {
        checksum = libdeflate_crc32(0, file, size - sizeof checksum);
        memcpy(file + size - sizeof checksum, &checksum, sizeof checksum);
    }
    Asset asset;
    if (!stored_mesh_read(bytes_of(file, size), &trial->pool, &asset, &trial->error)) {
        return false;
    }
    check_mesh(trial, &asset);
    return true;
}
