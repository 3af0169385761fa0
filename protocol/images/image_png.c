#include <png.h>

#include "kernels/base/stop.h"
#include "protocol/archives/inflate.h"
#include "protocol/images/image_readers.h"
#include "protocol/images/png_rows.h"

enum { CHUNK_HEAD = 8 }; // png_read_info takes this much of the first chunk of pixels

static void fail(png_structp png, const char *message) {
    error_set(png_get_error_ptr(png), ERROR_UNREADABLE, "the PNG cannot be read: %s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, const char *message) {
    (void)png, (void)message;
}

static void take_bytes(png_structp png, uint8_t *target, size_t size) {
    Bytes *rest = png_get_io_ptr(png);
    if (size > rest->size) {
        png_error(png, "it is truncated");
    }
    memcpy(target, rest->data, size);
    *rest = bytes_of(rest->data + size, rest->size - size);
}

// libpng leaves this by longjmp on an error.
static bool decode(png_structp png, png_infop info, Bytes rest, const Limits *limits, Pool *pool,
                   Array *image, Error *error) {
    png_set_read_fn(png, &rest, take_bytes);
    // Text and profiles go unread: they are compressed too, and may unpack to any size.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);
    const size_t width = png_get_image_width(png, info), height = png_get_image_height(png, info);
    if (png_get_rowbytes(png, info) * height / DEFLATE_BEST_RATIO > rest.size) {
        return FAIL(error, ERROR_UNREADABLE, "the PNG is truncated: %zu bytes cannot hold %zu x %zu pixels",
                    rest.size, width, height);
    }
    const bool has_palette = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE;
    const bool is_packed = png_get_bit_depth(png, info) < 8;
    if (has_palette) {
        png_set_palette_to_rgb(png);
    } else if (is_packed) {
        png_set_expand_gray_1_2_4_to_8(png);
    }
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    const DType dtype = png_get_bit_depth(png, info) == 16 ? DTYPE_UINT16 : DTYPE_UINT8;
    uint8_t *samples =
        image_allocate(width, height, png_get_channels(png, info), dtype, limits, pool, image, error);
    if (!samples) {
        return false;
    }
    const size_t row_size = png_get_rowbytes(png, info);
    const Bytes chunks = bytes_of(rest.data - CHUNK_HEAD, rest.size + CHUNK_HEAD);
    if (!has_palette && !is_packed && passes == 1 &&
        png_rows_read(chunks, (PngRows){height, row_size, row_size / width, dtype_size(dtype)}, pool,
                      samples)) {
        return true;
    }
    for (size_t row = 0; row < height * passes; row++) {
        if (!stop_check(error)) {
            return false;
        }
        png_read_row(png, samples + row % height * row_size, NULL);
    }
    png_read_end(png, NULL);
    return true;
}

static bool decode_guarded(png_structp png, png_infop info, Bytes file, const Limits *limits, Pool *pool,
                           Array *image, Error *error) {
    if (setjmp(png_jmpbuf(png))) {
        return false;
    }
    return decode(png, info, file, limits, pool, image, error);
}

bool image_read_png(Bytes file, const Limits *limits, Pool *pool, Array *image, Error *error) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, fail, ignore_warning);
    png_infop info = png_create_info_struct(png);
    const bool ok = info ? decode_guarded(png, info, file, limits, pool, image, error)
                         : FAIL(error, ERROR_BUSY, "out of host memory");
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}
