// PNG and JPEG in.
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/base/bytes.h"
#include "kernels/base/limits.h"

BEGIN_C

bool is_image(Bytes file);

// Gives the samples as the file has them, with no gamma: uint8 or uint16, and height x width for grey, else
// height x width x 2, 3 or 4. A palette is expanded, and a JPEG is turned upright as its EXIF says.
bool image_read(Bytes file, const Limits *limits, Pool *pool, Array *image, Error *error);

END_C
