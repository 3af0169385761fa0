#include "protocol/arrays/stored_array.h"

#include "protocol/arrays/npy.h"

// A release that knows no affines refuses a file that has this, and so cannot put a scan in the wrong place.
typedef struct Trailer {
    Transform affine;
    char tag[8];
} Trailer;

static const Trailer BLANK = {.tag = "affine"};

bool stored_array_write(const Array *array, Output *output, Error *error) {
    if (!npy_write(array, output, error)) {
        return false;
    }
    if (array->has_affine) {
        Trailer trailer = BLANK;
        trailer.affine = array->affine;
        output_write(output, &trailer, sizeof trailer);
    }
    return output_ok(output, error);
}

// Values may look like a trailer, so only what is left over after them is taken for one.
bool stored_array_read(Bytes file, Pool *pool, Array *array, Error *error) {
    if (npy_read(file, pool, array, error)) {
        return true;
    }
    Trailer trailer;
    if (file.size < sizeof trailer) {
        return false;
    }
    file.size -= sizeof trailer;
    memcpy(&trailer, file.data + file.size, sizeof trailer);
    if (memcmp(trailer.tag, BLANK.tag, sizeof trailer.tag) != 0 || !npy_read(file, pool, array, error)) {
        return false;
    }
    array->has_affine = true;
    array->affine = trailer.affine;
    return true;
}
