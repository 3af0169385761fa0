// Meshes and arrays in the store. Their names are hashes of their content, so keeping one twice is keeping it
// once.
#pragma once

#include "server/store/store.h"

typedef struct Upload {
    Collection collection;
    const Digest *id; // NULL to name it by its stored form
    double ttl;       // seconds; NaN to keep it for good
    // Gives a const Asset or a const Array. It is called only if the upload must be stored.
    const void *(*read)(void *context, Error *error);
    void *context;
    Bytes source;                // a mesh's file, if it came as one; it is kept too
    const char *const *warnings; // of an array's reader, ending with NULL; or NULL
} Upload;

// An upload that is there keeps the later of its two expiries, and is mended if it is damaged. A mesh file
// that an older reader decoded is read again. The record is
// as from store_edit.
bool upload_keep(Store *store, const Upload *upload, Pool *pool, Record *record, Error *error);

// As store_find, but one whose file is known to be bad is not found, so that its client uploads it again.
bool upload_find(Store *store, Key key, Pool *pool, Record *record, Error *error);

// The file that a mesh was uploaded as, or ERROR_NOT_FOUND.
bool upload_find_source(Store *store, Key key, Pool *pool, Bytes *source, Error *error);

// What clients see of the record. `more` is a JSON object whose members are added, or NULL.
bool upload_write_record(const Record *record, const char *more, Output *output, Error *error);
