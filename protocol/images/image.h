// Images in: PNG and JPEG here, and other formats through the importer.
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/base/bytes.h"
#include "kernels/base/limits.h"

BEGIN_C

bool is_image(Bytes file);

// Gives the samples as the file has them, with no gamma: uint8, uint16 or float32, and height x width for
// grey, else height x width x 2, 3 or 4. A palette is expanded, and a JPEG is turned upright as its EXIF
// says.
bool image_read(Bytes file, const Limits *limits, Pool *pool, Array *image, Error *error);

// The same without the turn, as texture coordinates address it.
bool image_read_as_stored(Bytes file, const Limits *limits, Pool *pool, Array *image, Error *error);

// Of a PNG, a JPEG or a WebP, which are what a glTF file can hold. NULL for anything else.
const char *image_media_type(Bytes file);

END_C
