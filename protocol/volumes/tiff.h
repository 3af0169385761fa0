// What the importer's "tiff" decoder says about a picture besides its samples.
#pragma once

#include "kernels/maths/transform.h"

// The importer's words are not passed on, so it reports by number.
typedef enum TiffNote {
    TIFF_MORE_PAGES,
    TIFF_IN_DEGREES,
    TIFF_CONTROL_POINTS,
    TIFF_ORIENTED,
    TIFF_NODATA_IN_COLOR,
    TIFF_SCALE_IN_COLOR,
    TIFF_STACKED,
    TIFF_NOTE_COUNT,
} TiffNote;

typedef struct TiffFacts {
    uint32_t notes; // a bit for each TiffNote
    uint32_t has_affine;
    Transform affine; // from [row, column, 0] to the centre of a sample
} TiffFacts;
