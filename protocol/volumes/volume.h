// Files that hold an array together with its place in the world: medical scans, and GeoTIFF.
//
// A scan's header names its patient, and so may the names in a zip. No error or warning here quotes either.
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/base/bytes.h"
#include "kernels/base/limits.h"

// Such as "a NIfTI volume", by the first bytes of a file or of a zip's members; or NULL for any other file.
const char *volume_file_name(Bytes file);

static inline bool is_volume_file(Bytes file) {
    return volume_file_name(file) != NULL;
}

// Fails for a zip in which a scan could not be seen: one that is damaged, encrypted or oddly compressed.
bool volume_check_zip(Bytes file, Pool *pool, Error *error);

bool is_tiff(Bytes file);

// What to read of a file that holds several volumes.
typedef struct VolumeChoice {
    uint64_t series;    // of a DICOM zip, from 1; 0 if there should be only one
    uint64_t timepoint; // along the fourth axis, from 0
} VolumeChoice;

enum { MOST_VOLUME_WARNINGS = 15 };

typedef struct VolumeFile {
    Array array;
    const char *warnings[MOST_VOLUME_WARNINGS + 1]; // ends with NULL
} VolumeFile;

// A scan is I x J x K, with an affine to RAS millimetres and with its scale and intercept applied. One in
// colour has its channels last. A TIFF is rows x columns, with north up and NaN for its nodata, or pages x
// rows x columns.
bool volume_read(Bytes file, VolumeChoice choice, const Limits *limits, Pool *pool, VolumeFile *volume,
                 Error *error);
