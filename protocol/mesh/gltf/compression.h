// meshopt and Draco. Their decoders run in the importer, which is started once for all of a file's streams.
#pragma once

#include "protocol/mesh/gltf/accessor.h"

// Call it before any accessor is opened.
bool gltf_decompress(Gltf *gltf);

// What Draco held for one primitive.
typedef struct DracoStream {
    bool wanted;
    Accessor indices;
    const Array *ids; // the attributes' arrays follow it
} DracoStream;

// `extension` is a primitive's KHR_draco_mesh_compression.
const DracoStream *draco_stream(const Gltf *gltf, const json_t *extension);

// The attribute that has the id `id`. `reference` numbers its accessor, which says whether it is normalized.
bool draco_attribute(Gltf *gltf, const DracoStream *stream, const json_t *id, const json_t *reference,
                     Accessor *accessor);
