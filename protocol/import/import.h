// Outside decoders are large, and can crash or hang on a bad file. So they run in a short-lived child process
// (child/), and nothing that the child says is trusted. Every decoder has the same form: a list of arrays
// goes in, and a list of arrays comes out. child/decoders.h names them, and says what each list holds.
//
// A child takes some milliseconds to start, so give it all of a file's pieces at once.
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/asset/asset.h"
#include "kernels/base/limits.h"

BEGIN_C

typedef struct ArrayList {
    Array *items;
    size_t count, capacity;
} ArrayList;

bool array_list_add(ArrayList *list, Array array, Pool *pool, Error *error);

static inline Array array_of_bytes(Bytes bytes) {
    const Array array = {DTYPE_UINT8, 1, {bytes.size}, bytes.data, false, transform_identity()};
    return array;
}

// A list of just these bytes, which lasts as long as the block that it stands in.
#define ONE_INPUT(bytes) ((ArrayList){.items = (Array[]){array_of_bytes(bytes)}, .count = 1})

static inline Bytes bytes_of_array(const Array *array) {
    return bytes_of(array->data, array_bytes(array));
}

typedef struct Decoding {
    const char *decoder;
    ArrayList input;
    const Limits *limits;
    Pool *pool;          // owns the output
    const char *program; // NULL for facetd-import
} Decoding;

typedef bool Decoder(const Decoding *decoding, ArrayList *output, Error *error);

// Has a child decode, and waits for it. The output's arrays are whole and aligned, but the caller checks that
// they are what it asked for (see exchange_refuse). A crash is ERROR_UNREADABLE, running past import-timeout
// ERROR_WORK_LIMIT, and outgrowing import-memory ERROR_MEMORY_LIMIT.
Decoder import_decode;

// Set in the child, which can start no other: import_decode then calls this.
extern Decoder *import_decode_here;

// The path of facetd-import: beside the running program, one folder up, or in ../libexec/facetd.
const char *import_find_program(Pool *pool, Error *error);

// The same for facetd-import-step, which is packaged apart. Without it, the error says what to install.
const char *import_find_step_program(Pool *pool, Error *error);

// The same for facetd-import-dicom. GDCM is slow to load, so other files do not wait for it.
const char *import_find_dicom_program(Pool *pool, Error *error);

typedef struct ModelChoice {
    uint64_t member;  // the model's in a zip, or NO_MEMBER
    double tolerance; // as in mesh_read_within
} ModelChoice;

// Has `program` read a model from the upload.
bool import_mesh(const char *program, Bytes upload, ModelChoice choice, const Limits *limits, Pool *pool,
                 Asset *asset, Error *error);

END_C
