#include "tests/fuzz/support/meshes.h"

#include "protocol/mesh/read.h"
#include "protocol/mesh/stored.h"
#include "protocol/mesh/write.h"

static Bytes joined(Trial *trial, Output *output) {
    Bytes file;
    REQUIRE(trial, output_join(output, &file, &trial->error));
    file.data = pool_copy(&trial->pool, file.data, file.size, 1, &trial->error); // aligned, and no longer
    REQUIRE(trial, file.data);
    return file;
}

static void check_writer(Trial *trial, const Asset *asset, Format format) {
    Output output = {.pool = &trial->pool};
    if (mesh_is_point_cloud(&asset->mesh)) {
        format = FORMAT_PLY;
    }
    REQUIRE(trial, mesh_write(asset, format, &output, &trial->error));
    Asset again;
    // Rounding may carry a coordinate past the largest that is read.
    if (format != FORMAT_GLB &&
        !mesh_read(joined(trial, &output), &DEFAULT_LIMITS, &trial->pool, &again, &trial->error)) {
        REQUIRE(trial, asset->mesh.triangle_count == 0 || strstr(trial->error.detail, "coordinates must be"));
        return;
    }
    REQUIRE(trial, format == FORMAT_GLB || again.mesh.triangle_count == asset->mesh.triangle_count);
}

void check_mesh(Trial *trial, const Asset *asset) {
    Output output = {.pool = &trial->pool};
    Asset again;
    REQUIRE(trial, stored_mesh_write(asset, (Provenance){0}, &output, &trial->error));
    REQUIRE(trial, stored_mesh_read(joined(trial, &output), &trial->pool, &again, &trial->error));
    static const Format FORMATS[] = {FORMAT_STL, FORMAT_PLY, FORMAT_OBJ, FORMAT_GLB};
    check_writer(trial, asset, FORMATS[asset->mesh.vertex_count % COUNT_OF(FORMATS)]);
}

bool try_reader(Trial *trial, MeshReader *read) {
    MeshBuilder builder = builder_open(&trial->limits, &trial->pool, &trial->error);
    Asset asset;
    const bool ok =
        read(&(MeshSource){.file = trial->input, .name = ""}, &builder) && builder_finish(&builder, &asset);
    builder_close(&builder);
    if (ok) {
        check_mesh(trial, &asset);
    }
    return ok;
}

bool try_upload(Trial *trial, Bytes upload) {
    Asset asset;
    if (!mesh_read(upload, &trial->limits, &trial->pool, &asset, &trial->error)) {
        return strstr(trial->error.detail, "facetd-import is not installed") != NULL;
    }
    check_mesh(trial, &asset);
    return true;
}
