// The tags that GeoTIFF and GDAL add to a TIFF.
#pragma once

#include <tiffio.h>

#include "protocol/import/import.h"
#include "protocol/volumes/tiff.h"

// With zeros if there is no nodata value.
void geotiff_fill_with_nodata(TIFF *tiff, void *samples, size_t count, DType dtype);

// Applies the scale and offset, makes nodata NaN, turns north up, and finds the affine. The image's samples
// are changed where they lie.
bool geotiff_apply(TIFF *tiff, const Decoding *decoding, Array *image, TiffFacts *facts, Error *error);
