// The materials of an OBJ file. Faces get their numbers at once, and the libraries are read at the end, so
// the order of "mtllib" and "usemtl" does not matter and only what is used is decoded.
// Start with `{.source = source, .builder = builder}`.
#pragma once

#include <jansson.h>

#include "protocol/mesh/source/source.h"

typedef struct MtlSet {
    const MeshSource *source;
    MeshBuilder *builder;
    json_t *numbers; // of the mesh's materials, by name
    size_t *libraries;
    size_t library_count, library_capacity;
} MtlSet;

// Each takes the rest of its statement's line.
bool mtl_name_libraries(MtlSet *set, Bytes names);
bool mtl_use(MtlSet *set, Bytes name, uint32_t *material);

bool mtl_finish(MtlSet *set);
