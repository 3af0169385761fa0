// The two readers behind image_read.
#pragma once

#include "protocol/images/image.h"

bool image_read_png(Bytes file, const Limits *limits, Pool *pool, Array *image, Error *error);
bool image_read_jpeg(Bytes file, bool upright, const Limits *limits, Pool *pool, Array *image, Error *error);

// Describes an image and returns its memory, to be filled. Past max_upload it is ERROR_TOO_LARGE.
uint8_t *image_allocate(size_t width, size_t height, size_t channels, DType dtype, const Limits *limits,
                        Pool *pool, Array *image, Error *error);
