#include "protocol/import/child/decoders.h"
#include "protocol/import/child/readers.h"
#include "protocol/mesh/stored.h"

// The daemon has chosen among a zip's models. They are listed again for the warnings.
static bool open_model(Bytes upload, const ModelChoice *choice, MeshBuilder *builder, MeshSource *source) {
    MeshSource whole;
    size_t *members, count;
    if (!source_open(upload, builder, &whole)) {
        return false;
    }
    whole.tolerance = choice->tolerance;
    *source = whole;
    return choice->member == NO_MEMBER || (source_list_models(&whole, builder, &members, &count) &&
                                           source_open_member(&whole, choice->member, builder, source));
}

bool decode_model(const Decoding *decoding, ArrayList *output, Error *error) {
    MeshBuilder builder = builder_open(decoding->limits, decoding->pool, error);
    const Array *input = decoding->input.items;
    MeshSource source;
    Asset asset;
    Output stored = {.pool = decoding->pool};
    Bytes bytes;
    return open_model(bytes_of_array(&input[0]), input[1].data, &builder, &source) &&
           importer_read(&source, &builder, &asset) &&
           stored_mesh_write(&asset, (Provenance){0}, &stored, error) &&
           output_join(&stored, &bytes, error) &&
           array_list_add(output, array_of_bytes(bytes), decoding->pool, error);
}
