#include "tests/unit/support/files.h"

#include "protocol/mesh/read.h"
#include "protocol/mesh/stored.h"
#include "protocol/mesh/write.h"

static Bytes copied(Fixture *fixture, Bytes file) {
    file.data = pool_copy(&fixture->pool, file.data, file.size, 1, &fixture->error);
    ASSERT_OK(fixture, file.data);
    return file;
}

bool file_try(Fixture *fixture, Bytes file, Asset *asset) {
    return mesh_read(copied(fixture, file), &DEFAULT_LIMITS, &fixture->pool, asset, &fixture->error);
}

Asset file_read(Fixture *fixture, Bytes file) {
    Asset asset;
    ASSERT_OK(fixture, file_try(fixture, file, &asset));
    return asset;
}

Bytes file_written(Fixture *fixture, const Asset *asset, Format format) {
    Output output = {.pool = &fixture->pool};
    Bytes file;
    ASSERT_OK(fixture, mesh_write(asset, format, &output, &fixture->error) &&
                           output_join(&output, &file, &fixture->error));
    return copied(fixture, file);
}

Bytes file_stored(Fixture *fixture, const Asset *asset) {
    Output output = {.pool = &fixture->pool};
    Bytes file;
    ASSERT_OK(fixture, stored_mesh_write(asset, (Provenance){0}, &output, &fixture->error) &&
                           output_join(&output, &file, &fixture->error));
    return copied(fixture, file);
}

void assert_same_triangles(const Mesh *a, const Mesh *b) {
    assert_int_equal(a->triangle_count, b->triangle_count);
    for (uint32_t corner = 0; corner < 3 * a->triangle_count; corner++) {
        const DVec3 first = mesh_world_position(a, a->triangles[corner / 3].corners[corner % 3]);
        const DVec3 second = mesh_world_position(b, b->triangles[corner / 3].corners[corner % 3]);
        assert_true(dvec3_largest(dvec3_sub(first, second)) == 0);
    }
}
