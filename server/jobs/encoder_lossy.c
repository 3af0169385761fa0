// JPEG and WebP. Each frame is gathered in host memory, where a library compresses it.
#include "protocol/images/jpeg_writer.h"
#include "protocol/images/webp_writer.h"
#include "server/jobs/encoder.h"

// Every frame but the last is compressed within a step, which must stay far below hang-timeout.
enum { MOST_ANIMATED_PIXELS = 4096 * 2160 };

typedef struct LossyEncoder {
    const PictureSpec *spec;
    int quality;
    PictureShape shape; // that the library is given
    uint8_t *pixels;
    Output *output;
    WebpWriter webp;
} LossyEncoder;

static bool open_frame(LossyEncoder *lossy, Job *job, const PictureSpec *spec, PixelType grey,
                       uint32_t longest_side, Error *error) {
    const PictureShape shape = spec->shape;
    if (max_u32(shape.width, shape.height) > longest_side) {
        return FAIL(error, ERROR_INVALID, "format: the picture is %u x %u, and %s takes at most %u a side",
                    shape.width, shape.height, FORMAT_NAMES[job->result.format], longest_side);
    }
    lossy->spec = spec;
    lossy->quality = spec->quality > 0 ? (int)spec->quality : DEFAULT_QUALITY;
    lossy->shape = shape;
    lossy->shape.type = shape.type == PIXEL_GREY8 || shape.type == PIXEL_GREY16 ? grey : shape.type;
    lossy->pixels = pool_alloc(job->pool, shape.height,
                               max_u64(picture_row_size(shape), picture_row_size(lossy->shape)), error);
    job->slow_encode = true;
    return lossy->pixels != NULL;
}

static void start_file(void *state, Output *output, uint32_t frames) {
    LossyEncoder *lossy = state;
    lossy->output = lossy->webp.output = output;
    lossy->webp.frames = frames;
}

static bool add_rows(void *state, Stream *stream, const void *pixels, uint32_t row, uint32_t count,
                     Error *error) {
    (void)error;
    LossyEncoder *lossy = state;
    const size_t row_size = picture_row_size(lossy->spec->shape);
    stream_download(stream, lossy->pixels + row * row_size, pixels, count * row_size);
    return true;
}

// Neither format has 16 bits, and WebP has no grey.
static const void *converted_pixels(LossyEncoder *lossy) {
    const PixelType given = lossy->spec->shape.type;
    const size_t count = (size_t)lossy->shape.width * lossy->shape.height;
    uint8_t *pixels = lossy->pixels;
    for (size_t index = 0; given == PIXEL_GREY16 && index < count; index++) {
        pixels[index] = (uint8_t)((((const uint16_t *)pixels)[index] + 128) / 257);
    }
    for (size_t index = count; given != PIXEL_RGB && lossy->shape.type == PIXEL_RGB && index-- > 0;) {
        memset(pixels + 4 * index, pixels[index], 4);
    }
    return pixels;
}

static void end_file(void *state) {
    (void)state;
}

static bool open_jpeg(void *state, Job *job, const PictureSpec *spec, Error *error) {
    if (spec->frames > 1) {
        return FAIL(error, ERROR_INVALID,
                    "format: a JPEG holds one picture; use webp, png or zip for several");
    }
    if (spec->shape.type == PIXEL_RGBA) {
        return FAIL(error, ERROR_INVALID,
                    "format: a JPEG has no alpha; use webp or png, or a background that is not transparent");
    }
    return open_frame(state, job, spec, PIXEL_GREY8, JPEG_LONGEST_SIDE, error) &&
           pool_charge(job->pool, (size_t)spec->shape.width * spec->shape.height * JPEG_BYTES_A_PIXEL, error);
}

static bool end_jpeg_frame(void *state, Error *error) {
    LossyEncoder *lossy = state;
    const JpegOptions options = {lossy->quality, .progressive = lossy->spec->compression == COMPRESSION_BEST};
    return jpeg_write(converted_pixels(lossy), lossy->shape, options, lossy->output, error);
}

static bool open_webp(void *state, Job *job, const PictureSpec *spec, Error *error) {
    LossyEncoder *lossy = state;
    if (spec->frames > 1 && (uint64_t)spec->shape.width * spec->shape.height > MOST_ANIMATED_PIXELS) {
        return FAIL(
            error, ERROR_INVALID,
            "format: a frame of an animated WebP has at most %d pixels; use png or zip for larger ones",
            MOST_ANIMATED_PIXELS);
    }
    if (!open_frame(lossy, job, spec, PIXEL_RGB, WEBP_LONGEST_SIDE, error)) {
        return false;
    }
    lossy->webp = (WebpWriter){
        .shape = lossy->shape, .quality = lossy->quality, .thorough = spec->compression == COMPRESSION_BEST};
    return pool_charge(job->pool, webp_writer_memory(&lossy->webp), error);
}

static bool end_webp_frame(void *state, Error *error) {
    LossyEncoder *lossy = state;
    lossy->webp.fps = lossy->spec->fps;
    return webp_write_frame(&lossy->webp, converted_pixels(lossy), error);
}

const Encoder JPEG_ENCODER = {FORMAT_JPEG, sizeof(LossyEncoder), open_jpeg, start_file,
                              add_rows,    end_jpeg_frame,       end_file};
const Encoder WEBP_ENCODER = {FORMAT_WEBP, sizeof(LossyEncoder), open_webp, start_file,
                              add_rows,    end_webp_frame,       end_file};
