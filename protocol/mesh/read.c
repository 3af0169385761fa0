#include "protocol/mesh/read.h"

#include "protocol/import/import.h"
#include "protocol/mesh/readers.h"

// The importer has the others.
static MeshReader *const READERS[KIND_COUNT] = {
    [KIND_BINARY_STL] = stl_read_binary,
    [KIND_TEXT_STL] = stl_read_text,
    [KIND_PLY] = ply_read,
    [KIND_OBJ] = obj_read,
    [KIND_OFF] = off_read,
    [KIND_3MF] = threemf_read,
};

static bool read_source(Bytes upload, const MeshSource *source, MeshBuilder *builder, Asset *asset) {
    if (READERS[source->kind]) {
        return READERS[source->kind](source, builder) && builder_finish(builder, asset);
    }
    const char *program = import_find_program(&builder->scratch, builder->error);
    return program && import_mesh(program, upload, builder->limits, builder->pool, asset, builder->error);
}

bool mesh_read(Bytes file, const Limits *limits, Pool *pool, Asset *asset, Error *error) {
    MeshBuilder builder = builder_open(limits, pool, error);
    MeshSource source;
    const bool ok = source_open(file, &builder, &source) &&
                    (read_source(file, &source, &builder, asset) || source_blame(&source, error));
    builder_close(&builder);
    return ok;
}
