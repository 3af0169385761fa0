// A glTF 2.0 file on its way to being an asset. The reader is written from the Khronos specification.
//
// document.c opens the file and finds its bytes, accessor.c reads typed arrays from them, and compression.c
// has the importer unpack meshopt and Draco. scene.h lists the steps that follow, and gltf_read.c
// puts them in order.
//
// An error names its place as a path into the JSON, such as "meshes[0].primitives[1]: accessors[3]: ...".
#pragma once

#include <inttypes.h>

#include "kernels/arrays/array.h"
#include "protocol/mesh/source/source.h"

typedef struct Gltf {
    const MeshSource *source;
    MeshBuilder *builder;
    Pool *pool; // the builder's scratch
    Error *error;
    const json_t *root;
    Bytes binary_chunk;

    // Each is opened once, when it is first needed.
    Bytes *buffers;
    Bytes *unpacked_views; // those that meshopt held; the others have no data
    struct Accessor *accessors;
    struct DracoStream *draco_streams; // by buffer view

    // A small file can name one thing many times, so these bound what it multiplies to.
    uint64_t unpacked_bytes, work;
} Gltf;

// Parses the JSON, and says which of the file's extensions are left out.
bool gltf_open(const MeshSource *source, MeshBuilder *builder, Gltf *gltf);

// Count against max-upload and max-work. Ask before taking the memory, or doing the work.
bool gltf_unpack(Gltf *gltf, uint64_t bytes);
bool gltf_work(Gltf *gltf, uint64_t steps);

// ---- JSON. An object that is NULL has no members.

#define GLTF_FAIL(gltf, ...) FAIL((gltf)->error, ERROR_UNREADABLE, __VA_ARGS__)

static inline const json_t *gltf_extension(const json_t *object, const char *name) {
    return json_object_get(json_object_get(object, "extensions"), name);
}

static inline size_t gltf_list_size(const Gltf *gltf, const char *list) {
    return json_array_size(json_object_get(gltf->root, list));
}

// Zeros, one for each item of a top-level list.
void *gltf_table(Gltf *gltf, const char *list, size_t item_size);

// The object of `items` that `reference` numbers, or NULL with an error. `list` is the name of `items`.
const json_t *gltf_item_of(Gltf *gltf, const json_t *items, const char *list, const json_t *reference,
                           size_t *index);

// The same for a top-level list.
const json_t *gltf_item(Gltf *gltf, const char *list, const json_t *reference, size_t *index);

// These leave the target alone where the member is absent or null.
bool gltf_whole(Gltf *gltf, const json_t *object, const char *name, uint64_t *value); // from 0 to 2^40
bool gltf_numbers(Gltf *gltf, const json_t *object, const char *name, double *values, size_t count);
bool gltf_floats(Gltf *gltf, const json_t *object, const char *name, float *values, size_t count); // 1 to 4

// Empty where there is none.
Bytes gltf_text(const json_t *object, const char *name);

// The place of a string member in a list that ends with NULL; `fallback` if it is absent. -1 is an error.
int gltf_choice(Gltf *gltf, const json_t *object, const char *name, const char *const *choices, int fallback);

// ---- Bytes

bool gltf_is_data_uri(Bytes uri);
bool gltf_decode_data_uri(Gltf *gltf, Bytes uri, Bytes *content);

// The bytes that `buffer`, `byteOffset` and `byteLength` of the object name.
bool gltf_range(Gltf *gltf, const json_t *object, Bytes *bytes);

// `stride` is 0 where the view gives none.
bool gltf_view(Gltf *gltf, const json_t *reference, Bytes *bytes, uint64_t *stride);
