#include <inttypes.h>

#include "protocol/images/image_readers.h"

static bool is_png(Bytes file) {
    return bytes_start_with(file, "\x89PNG");
}

static bool is_jpeg(Bytes file) {
    return bytes_start_with(file, "\xFF\xD8\xFF");
}

bool is_image(Bytes file) {
    return is_png(file) || is_jpeg(file);
}

bool image_read(Bytes file, const Limits *limits, Pool *pool, Array *image, Error *error) {
    return is_png(file)    ? image_read_png(file, limits, pool, image, error)
           : is_jpeg(file) ? image_read_jpeg(file, limits, pool, image, error)
                           : FAIL(error, ERROR_UNSUPPORTED, "the image must be a PNG or a JPEG");
}

uint8_t *image_allocate(size_t width, size_t height, size_t channels, DType dtype, const Limits *limits,
                        Pool *pool, Array *image, Error *error) {
    if (width * height > limits->max_upload / (channels * dtype_size(dtype))) {
        error_set(error, ERROR_TOO_LARGE,
                  "an image of %zu x %zu pixels decodes to more than %" PRIu64 " bytes (max-upload)", width,
                  height, limits->max_upload);
        return NULL;
    }
    *image = (Array){
        .dtype = dtype, .rank = channels > 1 ? 3 : 2, .shape = {height, width, channels > 1 ? channels : 0}};
    uint8_t *samples = pool_alloc(pool, array_bytes(image), 1, error);
    image->data = samples;
    return samples;
}
