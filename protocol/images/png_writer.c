// Chunks are framed here because png_write_chunk runs zlib's CRC, which takes longer than a GPU needs to
// compress the picture.
#include "protocol/images/png_writer.h"

#include <libdeflate.h>
#include <png.h>

#include "kernels/maths/maths.h"

enum { TYPE_SIZE = 4, LONGEST_HEAD = TYPE_SIZE + 26, LIBPNG_BUFFER = 256 << 10 };

// A chunk's type and the fields after it.
typedef struct Head {
    uint8_t bytes[LONGEST_HEAD];
    size_t size;
} Head;

static Head head_of(const char type[TYPE_SIZE]) {
    Head head = {.size = TYPE_SIZE};
    memcpy(head.bytes, type, TYPE_SIZE);
    return head;
}

static void add_field(Head *head, uint32_t value, size_t size) {
    while (size-- > 0) {
        head->bytes[head->size++] = (uint8_t)(value >> 8 * size);
    }
}

static void write_chunk(Output *output, const Head *head, Bytes data, bool lasting) {
    const uint32_t length = __builtin_bswap32(head->size - TYPE_SIZE + data.size);
    const uint32_t head_crc = libdeflate_crc32(0, head->bytes, head->size);
    const uint32_t crc =
        __builtin_bswap32(data.size ? libdeflate_crc32(head_crc, data.data, data.size) : head_crc);
    output_write(output, &length, sizeof length);
    output_write(output, head->bytes, head->size);
    (lasting ? output_lend : output_write)(output, data.data, data.size);
    output_write(output, &crc, sizeof crc);
}

static int bit_depth(PixelType type) {
    return type == PIXEL_GREY16 ? 16 : 8;
}

static int color_type(PixelType type) {
    return type == PIXEL_RGBA  ? PNG_COLOR_TYPE_RGBA
           : type == PIXEL_RGB ? PNG_COLOR_TYPE_RGB
                               : PNG_COLOR_TYPE_GRAY;
}

void png_writer_start(PngWriter *png) {
    output_text(png->output, "\x89PNG\r\n\x1A\n");
    Head header = head_of("IHDR");
    add_field(&header, png->shape.width, 4);
    add_field(&header, png->shape.height, 4);
    add_field(&header, bit_depth(png->shape.type), 1);
    add_field(&header, color_type(png->shape.type), 1);
    add_field(&header, 0, 3); // deflate, the usual filters, no interlacing
    write_chunk(png->output, &header, (Bytes){0}, false);
    if (png->frames > 1) {
        Head animation = head_of("acTL");
        add_field(&animation, png->frames, 4);
        add_field(&animation, 0, 4); // loop for ever
        write_chunk(png->output, &animation, (Bytes){0}, false);
    }
}

void png_writer_start_frame(PngWriter *png) {
    png->frames_started++;
    if (png->frames > 1) {
        // A frame lasts for a fraction of two 16-bit numbers, in seconds.
        const double seconds = clamp_f64(floor(UINT16_MAX / png->fps), 1, 1000);
        Head control = head_of("fcTL");
        add_field(&control, png->sequence++, 4);
        add_field(&control, png->shape.width, 4);
        add_field(&control, png->shape.height, 4);
        add_field(&control, 0, 4); // from the left
        add_field(&control, 0, 4); // from the top
        add_field(&control, (uint32_t)seconds, 2);
        add_field(&control, (uint32_t)clamp_f64(rint(png->fps * seconds), 1, UINT16_MAX), 2);
        add_field(&control, 0, 2); // it replaces the frame before, alpha and all
        write_chunk(png->output, &control, (Bytes){0}, false);
    }
}

void png_writer_data(PngWriter *png, Bytes bytes, bool lasting) {
    Head head = head_of(png->frames_started == 1 ? "IDAT" : "fdAT");
    if (png->frames_started > 1) {
        add_field(&head, png->sequence++, 4);
    }
    write_chunk(png->output, &head, bytes, lasting);
}

void png_writer_finish(PngWriter *png) {
    const Head end = head_of("IEND");
    write_chunk(png->output, &end, (Bytes){0}, false);
}

// ---- libpng writes a file of its own, of which only the zlib stream is kept.

static void keep_stream(png_structp encoder, uint8_t *data, size_t size) {
    const uint32_t image_data = png_get_uint_32((const uint8_t *)"IDAT");
    if (png_get_io_state(encoder) & PNG_IO_CHUNK_DATA && png_get_io_chunk_type(encoder) == image_data) {
        png_writer_data(png_get_io_ptr(encoder), bytes_of(data, size), false);
    }
}

static void fail(png_structp encoder, const char *message) {
    error_set(png_get_error_ptr(encoder), ERROR_INTERNAL, "libpng: %s", message);
    png_longjmp(encoder, 1);
}

static bool encode(png_structp encoder, png_infop info, PngWriter *png, const uint8_t *pixels) {
    if (setjmp(png_jmpbuf(encoder))) {
        return false;
    }
    const PictureShape shape = png->shape;
    png_set_write_fn(encoder, png, keep_stream, NULL);
    png_set_compression_buffer_size(encoder, LIBPNG_BUFFER);
    png_set_IHDR(encoder, info, shape.width, shape.height, bit_depth(shape.type), color_type(shape.type),
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(encoder, info);
    png_set_swap(encoder);
    if (shape.type == PIXEL_RGB) {
        png_set_filler(encoder, 0, PNG_FILLER_AFTER);
    }
    for (uint32_t y = 0; y < shape.height; y++) {
        png_write_row(encoder, pixels + y * picture_row_size(shape));
    }
    return true;
}

bool png_writer_compress(PngWriter *png, const void *pixels, Error *error) {
    png_structp encoder = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, fail, NULL);
    png_infop info = png_create_info_struct(encoder);
    const bool ok = info ? encode(encoder, info, png, pixels) : FAIL(error, ERROR_BUSY, "out of host memory");
    png_destroy_write_struct(&encoder, &info);
    return ok;
}
