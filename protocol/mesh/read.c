#include "protocol/mesh/read.h"

#include "kernels/base/clock.h"
#include "kernels/base/stop.h"
#include "protocol/import/import.h"
#include "protocol/mesh/builder/append.h"
#include "protocol/mesh/readers.h"
#include <inttypes.h>

// The importer has the others.
static MeshReader *const READERS[KIND_COUNT] = {
    [KIND_BINARY_STL] = stl_read_binary,
    [KIND_TEXT_STL] = stl_read_text,
    [KIND_PLY] = ply_read,
    [KIND_OBJ] = obj_read,
    [KIND_OFF] = off_read,
    [KIND_GLTF] = gltf_read,
    [KIND_GLB] = gltf_read,
    [KIND_3MF] = threemf_read,
    [KIND_COLLADA] = collada_read,
    [KIND_XYZ] = xyz_read,
};

// `member` is the source's in the upload, or NO_MEMBER.
static bool read_source(Bytes upload, size_t member, const MeshSource *source, MeshBuilder *builder,
                        Asset *asset) {
    if (READERS[source->kind]) {
        return READERS[source->kind](source, builder) && builder_finish(builder, asset);
    }
    const char *program = source->kind == KIND_STEP
                              ? import_find_step_program(&builder->scratch, builder->error)
                              : import_find_program(&builder->scratch, builder->error);
    const ModelChoice choice = {member, source->tolerance};
    return program &&
           import_mesh(program, upload, choice, builder->limits, builder->pool, asset, builder->error);
}

static bool read_member(const MeshSource *zip, size_t member, MeshBuilder *builder, Asset *asset) {
    MeshSource source;
    return source_open_member(zip, member, builder, &source) &&
           (read_source(zip->file, member, &source, builder, asset) || source_blame(&source, builder->error));
}

// Each model is read on its own, and then added to the rest. They share the time for importers.
static bool read_models(const MeshSource *zip, const size_t *members, size_t count, MeshBuilder *all,
                        Asset *asset) {
    const double deadline = clock_now() + (double)all->limits->import_timeout;
    bool ok = true;
    for (size_t index = 0; ok && index < count; index++) {
        const char *name = archive_name(zip->archive, members[index]);
        Pool pool = {.heap = all->pool->heap, .beside = pool_burden(all->pool) + pool_burden(&all->scratch)};
        MeshBuilder builder = builder_open(all->limits, &pool, all->error);
        Asset model = {0};
        ok = stop_check(all->error) &&
             (clock_now() < deadline ||
              FAIL(all->error, ERROR_WORK_LIMIT,
                   "reading the zip's models takes more than %" PRIu64 " s (import-timeout)",
                   all->limits->import_timeout)) &&
             read_member(zip, members[index], &builder, &model);
        builder_close(&builder);
        if (ok && all->vertex_count > 0 && mesh_is_point_cloud(&model.mesh) != (all->face_count == 0)) {
            builder_warn(all, "\"%.100s\" was left out: meshes and point clouds cannot be joined", name);
        } else {
            ok = ok && builder_append(all, &model, source_stem(name));
        }
        pool_clear(&pool);
    }
    return ok && builder_finish(all, asset);
}

static bool read_upload(Bytes file, double tolerance, MeshBuilder *builder, Asset *asset) {
    MeshSource source;
    if (!source_open(file, builder, &source)) {
        return false;
    }
    source.tolerance = tolerance;
    if (source.kind != KIND_ZIP) {
        return read_source(file, NO_MEMBER, &source, builder, asset) || source_blame(&source, builder->error);
    }
    size_t *members, count;
    return source_list_models(&source, builder, &members, &count) &&
           (count == 1 ? read_member(&source, *members, builder, asset)
                       : read_models(&source, members, count, builder, asset));
}

bool mesh_read_within(Bytes file, double tolerance, const Limits *limits, Pool *pool, Asset *asset,
                      Error *error) {
    MeshBuilder builder = builder_open(limits, pool, error);
    const bool ok = read_upload(file, tolerance, &builder, asset);
    builder_close(&builder);
    return ok;
}

bool mesh_read(Bytes file, const Limits *limits, Pool *pool, Asset *asset, Error *error) {
    return mesh_read_within(file, 0, limits, pool, asset, error);
}
