// What facetd-import decodes.
#include "protocol/import/child/decoders.h"

#include "protocol/import/child/readers.h"

const NamedDecoder IMPORTER_DECODERS[] = {
    {"bitmap", decode_bitmap},   {"draco", decode_draco},
    {"exr", decode_exr},         {"radiance", decode_radiance},
    {"meshopt", decode_meshopt}, {"model", decode_model},
    {"webp", decode_webp},       {"tiff", decode_tiff},
    {"bzip2", decode_bzip2},     {0},
};

bool importer_read(const MeshSource *source, MeshBuilder *builder, Asset *asset) {
    return assimp_read(source, builder) && builder_finish(builder, asset);
}
