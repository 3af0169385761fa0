#include <inttypes.h>

#include "protocol/images/image_readers.h"
#include "protocol/import/exchange.h"

static bool is_png(Bytes file) {
    return bytes_start_with(file, "\x89PNG");
}

static bool is_jpeg(Bytes file) {
    return bytes_start_with(file, "\xFF\xD8\xFF");
}

// Their marks are too weak to tell them from any other upload, so is_image does not go by them. A TGA has
// only its header's fields: whether there is a palette, a type that suits that, and the bits of a pixel.
static bool may_be_bitmap(Bytes file) {
    if (file.size < 18 || bytes_start_with(file, "BM")) {
        return file.size >= 18;
    }
    const uint8_t has_palette = file.data[1], type = file.data[2] & ~8, bits = file.data[16];
    return (has_palette == 1 ? type == 1 : has_palette == 0 && (type == 2 || type == 3)) &&
           (bits == 8 || bits == 15 || bits == 16 || bits == 24 || bits == 32);
}

// The importer's decoder for the formats that it reads, or NULL.
static const char *outside_decoder(Bytes file) {
    if (bytes_start_with(file, "RIFF") && file.size >= 12 && memcmp(file.data + 8, "WEBP", 4) == 0) {
        return "webp";
    }
    if (bytes_start_with(file, "#?RADIANCE") || bytes_start_with(file, "#?RGBE")) {
        return "radiance";
    }
    return bytes_start_with(file, "v/1\x01") ? "exr" : NULL;
}

bool is_image(Bytes file) {
    return is_png(file) || is_jpeg(file) || outside_decoder(file);
}

const char *image_media_type(Bytes file) {
    const char *decoder = outside_decoder(file);
    return is_png(file)                              ? "image/png"
           : is_jpeg(file)                           ? "image/jpeg"
           : decoder && strcmp(decoder, "webp") == 0 ? "image/webp"
                                                     : NULL;
}

static bool read_outside(const Decoding *decoding, Array *image, Error *error) {
    ArrayList output;
    if (!import_decode(decoding, &output, error)) {
        return false;
    }
    *image = output.count == 1 ? *output.items : (Array){0};
    const bool has_shape = image->rank == 2 || (image->rank == 3 && image->shape[2] <= 4);
    return (has_shape && array_count(image) > 0 && array_bytes(image) <= decoding->limits->max_upload) ||
           exchange_refuse(error);
}

static bool read_any(Bytes file, bool upright, const Limits *limits, Pool *pool, Array *image, Error *error) {
    if (is_png(file)) {
        return image_read_png(file, limits, pool, image, error);
    }
    if (is_jpeg(file)) {
        return image_read_jpeg(file, upright, limits, pool, image, error);
    }
    const char *decoder = may_be_bitmap(file) ? "bitmap" : outside_decoder(file);
    if (decoder) {
        return read_outside(&(Decoding){decoder, ONE_INPUT(file), limits, pool, NULL}, image, error);
    }
    const char *what = bytes_start_with(file, "\xABKTX 20") ? "this is KTX2, which is not read; "
                       : bytes_start_with(file, "DDS ")     ? "this is DDS, which is not read; "
                                                            : "";
    return FAIL(error, ERROR_UNSUPPORTED,
                "%sthe image must be a PNG or a JPEG, or WebP, TGA, BMP, EXR or Radiance .hdr", what);
}

bool image_read(Bytes file, const Limits *limits, Pool *pool, Array *image, Error *error) {
    return read_any(file, true, limits, pool, image, error);
}

bool image_read_as_stored(Bytes file, const Limits *limits, Pool *pool, Array *image, Error *error) {
    return read_any(file, false, limits, pool, image, error);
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
