#include "protocol/images/jpeg_writer.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

#include "kernels/base/stop.h"
#include "kernels/maths/maths.h"

enum {
    REVISION = 1,             // of the choices in this file
    FULL_CHROMA_QUALITY = 90, // from here on, colour is not halved each way
    BUFFER_SIZE = 16 << 10,
};

typedef struct Writer {
    struct jpeg_compress_struct jpeg; // first, since libjpeg hands callbacks a pointer to it
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    struct jpeg_destination_mgr destination;
    jmp_buf escape;
    Output *output;
    Error *error;
    uint8_t buffer[BUFFER_SIZE];
} Writer;

static void fail(j_common_ptr jpeg) {
    Writer *writer = (Writer *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    error_set(writer->error, jpeg->err->msg_code == JERR_OUT_OF_MEMORY ? ERROR_BUSY : ERROR_INTERNAL,
              "libjpeg: %s", message);
    longjmp(writer->escape, 1);
}

static void watch_progress(j_common_ptr jpeg) {
    Writer *writer = (Writer *)jpeg;
    if (!stop_check(writer->error)) {
        longjmp(writer->escape, 1);
    }
}

static void start_buffer(j_compress_ptr jpeg) {
    jpeg->dest->next_output_byte = ((Writer *)jpeg)->buffer;
    jpeg->dest->free_in_buffer = BUFFER_SIZE;
}

static boolean write_full_buffer(j_compress_ptr jpeg) {
    Writer *writer = (Writer *)jpeg;
    output_write(writer->output, writer->buffer, BUFFER_SIZE);
    start_buffer(jpeg);
    return TRUE;
}

static void write_last_buffer(j_compress_ptr jpeg) {
    Writer *writer = (Writer *)jpeg;
    output_write(writer->output, writer->buffer, BUFFER_SIZE - jpeg->dest->free_in_buffer);
}

// libjpeg leaves this by longjmp on an error.
static void compress(Writer *writer, const uint8_t *pixels, PictureShape shape, JpegOptions options) {
    struct jpeg_compress_struct *jpeg = &writer->jpeg;
    jpeg_create_compress(jpeg);
    jpeg->progress = &writer->progress;
    jpeg->dest = &writer->destination;
    jpeg->image_width = shape.width;
    jpeg->image_height = shape.height;
    jpeg->input_components = (int)pixel_size_in_memory(shape.type);
    jpeg->in_color_space = shape.type == PIXEL_GREY8 ? JCS_GRAYSCALE : JCS_EXT_RGBX;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, options.quality, TRUE);
    jpeg->optimize_coding = TRUE;
    if (options.quality >= FULL_CHROMA_QUALITY) {
        jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;
    }
    if (options.progressive) {
        jpeg_simple_progression(jpeg);
    }
    jpeg_start_compress(jpeg, TRUE);
    for (uint32_t y = 0; y < shape.height; y++) {
        JSAMPROW row = (JSAMPROW)pixels + y * picture_row_size(shape);
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
}

static bool compress_guarded(Writer *writer, const void *pixels, PictureShape shape, JpegOptions options) {
    if (setjmp(writer->escape)) {
        return false;
    }
    compress(writer, pixels, shape, options);
    return true;
}

bool jpeg_write(const void *pixels, PictureShape shape, JpegOptions options, Output *output, Error *error) {
    Writer writer = {.progress.progress_monitor = watch_progress,
                     .destination = {.init_destination = start_buffer, write_full_buffer, write_last_buffer},
                     .output = output,
                     .error = error};
    writer.jpeg.err = jpeg_std_error(&writer.errors);
    writer.errors.error_exit = fail;
    const bool ok = compress_guarded(&writer, pixels, shape, options);
    jpeg_destroy_compress(&writer.jpeg);
    return ok && output_ok(output, error);
}

// The library that is loaded tells its age only by its copyright notice.
uint64_t jpeg_writer_version(void) {
    struct jpeg_error_mgr errors;
    uint64_t version = random_bits(REVISION, LIBJPEG_TURBO_VERSION_NUMBER);
    for (const char *at = jpeg_std_error(&errors)->jpeg_message_table[JMSG_COPYRIGHT]; *at; at++) {
        version = random_bits(version, (uint8_t)*at);
    }
    return version;
}
