// What a volume's histogram says about how to show it.
#pragma once

#include "kernels/device/stream.h"
#include "kernels/render/volume/bricks.h"

typedef enum Content {
    CONTENT_BRIGHT,   // things above a dark background, which is also the guess when nothing else fits
    CONTENT_DARK,     // things below a bright one
    CONTENT_SIGNED,   // things on both sides of zero
    CONTENT_DISTANCE, // a signed distance, negative inside
    CONTENT_CT,       // Hounsfield units
    CONTENT_LABELS,   // patches of whole numbers
    CONTENT_CONSTANT, // one value, or none but NaN
} Content;

typedef struct VolumeSummary {
    Content content;
    double lowest, highest;
    double low, high; // without the outliers; `low` is below `high`
    double threshold; // between the things and their background. If they are signed, it is a magnitude
} VolumeSummary;

// `range` is that of all the samples. Waits for the stream.
bool summary_of_bricks(Stream *stream, Pool *pool, const Bricks *bricks, ValueRange range,
                       VolumeSummary *summary, Error *error);
