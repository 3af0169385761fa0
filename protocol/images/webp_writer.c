// An animation's chunks (RFC 9649, section 2) are framed here, since libwebpmux holds every frame until the
// end and then copies them all.
#include "protocol/images/webp_writer.h"

#include <webp/encode.h>

#include "kernels/base/stop.h"
#include "kernels/maths/maths.h"

enum {
    REVISION = 1, // of the choices in this file
    CHUNK_HEAD = 8,
    FILE_HEAD = CHUNK_HEAD + 4,
    FEATURES_SIZE = 10, // of the chunks VP8X,
    ANIMATION_SIZE = 6, // ANIM
    FRAME_SIZE = 16,    // and ANMF, before its picture
    IS_ANIMATED = 0x02,
    HAS_ALPHA = 0x10,
    DOES_NOT_BLEND = 0x02,
};

size_t webp_writer_memory(const WebpWriter *webp) {
    // Alpha is always compressed without loss, which takes far more memory.
    const bool lossless = webp->quality == WEBP_LOSSLESS_QUALITY || webp->shape.type == PIXEL_RGBA;
    return (size_t)webp->shape.width * webp->shape.height * (lossless ? 32 : 8);
}

// ---- One picture.

static int goes_on(int percent, const WebPPicture *picture) {
    (void)percent;
    return stop_check(picture->user_data);
}

static bool explain(WebPEncodingError code, Error *error) {
    if (!stop_check(error)) {
        return false;
    }
    if (code == VP8_ENC_ERROR_PARTITION0_OVERFLOW || code == VP8_ENC_ERROR_PARTITION_OVERFLOW ||
        code == VP8_ENC_ERROR_FILE_TOO_BIG) {
        return FAIL(error, ERROR_TOO_LARGE,
                    "the picture has too much detail for a WebP; lower its size or quality, or use png");
    }
    return code == VP8_ENC_ERROR_OUT_OF_MEMORY || code == VP8_ENC_ERROR_BITSTREAM_OUT_OF_MEMORY ||
                   code == VP8_ENC_ERROR_BAD_WRITE
               ? FAIL(error, ERROR_BUSY, "out of host memory")
               : FAIL(error, ERROR_INTERNAL, "libwebp failed with error %d", code);
}

static bool compress(const WebpWriter *webp, const void *pixels, WebPMemoryWriter *file, Error *error) {
    WebPConfig config;
    WebPPicture picture;
    if (!WebPConfigInit(&config) || !WebPPictureInit(&picture)) {
        return FAIL(error, ERROR_INTERNAL, "libwebp does not match the headers that facetd was built with");
    }
    config.quality = (float)webp->quality;
    config.method = webp->thorough ? 5 : 2;
    if (webp->quality == WEBP_LOSSLESS_QUALITY) {
        WebPConfigLosslessPreset(&config, webp->thorough ? 6 : 1);
        config.exact = picture.use_argb = true;
    }
    picture.width = (int)webp->shape.width;
    picture.height = (int)webp->shape.height;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = file;
    picture.progress_hook = goes_on;
    picture.user_data = error;
    const bool ok = (webp->shape.type == PIXEL_RGBA ? WebPPictureImportRGBA : WebPPictureImportRGBX)(
                        &picture, pixels, (int)picture_row_size(webp->shape)) &&
                    WebPEncode(&config, &picture);
    WebPPictureFree(&picture);
    return ok || explain(picture.error_code, error);
}

// ---- An animation.

static void write_number(Output *output, uint32_t value, size_t size) {
    output_write(output, &value, size); // little-endian, like the host
}

static void start_chunk(Output *output, const char *type, size_t size) {
    output_text(output, type);
    write_number(output, (uint32_t)size, 4);
}

static void write_size(Output *output, PictureShape shape) {
    write_number(output, shape.width - 1, 3);
    write_number(output, shape.height - 1, 3);
}

static void start_animation(WebpWriter *webp) {
    Output *output = webp->output;
    webp->start = output->size;
    start_chunk(output, "RIFF", 0); // its size is known after the last frame
    output_text(output, "WEBP");
    start_chunk(output, "VP8X", FEATURES_SIZE);
    write_number(output, IS_ANIMATED | (webp->shape.type == PIXEL_RGBA ? HAS_ALPHA : 0), 4);
    write_size(output, webp->shape);
    start_chunk(output, "ANIM", ANIMATION_SIZE);
    write_number(output, 0, 4); // a transparent background
    write_number(output, 0, 2); // loop for ever
}

// Times are rounded rather than durations, so that the whole keeps its length.
static uint32_t milliseconds_before(const WebpWriter *webp, uint32_t frame) {
    return (uint32_t)(uint64_t)rint(frame * 1000.0 / webp->fps);
}

static bool add_frame(WebpWriter *webp, Bytes still, Error *error) {
    Output *output = webp->output;
    const uint32_t frame = webp->frames_written++;
    if (frame == 0) {
        start_animation(webp);
    }
    const bool extended = memcmp(still.data + FILE_HEAD, "VP8X", 4) == 0;
    const size_t skipped = FILE_HEAD + (extended ? CHUNK_HEAD + FEATURES_SIZE : 0);
    start_chunk(output, "ANMF", FRAME_SIZE + still.size - skipped);
    write_number(output, 0, 3); // from the left
    write_number(output, 0, 3); // from the top
    write_size(output, webp->shape);
    write_number(output, milliseconds_before(webp, frame + 1) - milliseconds_before(webp, frame), 3);
    write_number(output, DOES_NOT_BLEND, 1);
    output_write(output, still.data + skipped, still.size - skipped);
    if (!output_ok(output, error)) {
        return false;
    }
    if (output->size - webp->start > UINT32_MAX - 1) {
        return FAIL(error, ERROR_TOO_LARGE, "a WebP holds at most 4 GiB; ask for fewer frames, or use zip");
    }
    if (webp->frames_written == webp->frames) {
        const uint32_t size = (uint32_t)(output->size - webp->start - CHUNK_HEAD);
        output_overwrite(output, webp->start + 4, &size, sizeof size);
    }
    return true;
}

bool webp_write_frame(WebpWriter *webp, const void *pixels, Error *error) {
    WebPMemoryWriter still;
    WebPMemoryWriterInit(&still);
    bool ok = compress(webp, pixels, &still, error);
    if (ok && webp->frames > 1) {
        ok = add_frame(webp, bytes_of(still.mem, still.size), error);
    } else if (ok) {
        output_write(webp->output, still.mem, still.size);
    }
    WebPMemoryWriterClear(&still);
    return ok && output_ok(webp->output, error);
}

uint64_t webp_writer_version(void) {
    return random_bits(REVISION, (uint64_t)WebPGetEncoderVersion());
}
