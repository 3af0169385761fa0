// PNG, compressed on the device or, for the best compression, by libpng.
#include "kernels/deflate/deflate.h"
#include "protocol/images/png_writer.h"
#include "server/jobs/encoder.h"

typedef struct PngEncoder {
    const PictureSpec *spec;
    PngWriter writer;
    Deflater deflater;
    uint8_t *host_pixels; // the frame so far, for libpng
} PngEncoder;

// No block follows the end of a still picture.
static void take_stream(void *state, Bytes bytes, bool last) {
    PngEncoder *png = state;
    png_writer_data(&png->writer, bytes, last && png->spec->frames == 1);
}

static bool open_png(void *state, Job *job, const PictureSpec *spec, Error *error) {
    PngEncoder *png = state;
    png->spec = spec;
    if (spec->compression == COMPRESSION_BEST) {
        job->slow_encode = true;
        png->host_pixels = pool_alloc(job->pool, spec->shape.height, picture_row_size(spec->shape), error);
        return png->host_pixels != NULL;
    }
    png->deflater = (Deflater){.shape = spec->shape, take_stream, png, &job->arena, job->pool};
    job->device_estimate += deflate_device_bytes(spec->shape);
    return true;
}

static void start_file(void *state, Output *output, uint32_t frames) {
    PngEncoder *png = state;
    png->writer =
        (PngWriter){.output = output, .shape = png->spec->shape, .frames = frames, .fps = png->spec->fps};
    png_writer_start(&png->writer);
}

static bool add_rows(void *state, Stream *stream, const void *pixels, uint32_t row, uint32_t count,
                     Error *error) {
    PngEncoder *png = state;
    if (row == 0) {
        png_writer_start_frame(&png->writer);
    }
    if (!png->host_pixels) {
        return deflate_rows(&png->deflater, stream, pixels, count, error);
    }
    const size_t row_size = picture_row_size(png->spec->shape);
    stream_download(stream, png->host_pixels + row * row_size, pixels, count * row_size);
    return true;
}

static bool end_frame(void *state, Error *error) {
    PngEncoder *png = state;
    return !png->host_pixels || png_writer_compress(&png->writer, png->host_pixels, error);
}

static void end_file(void *state) {
    png_writer_finish(&((PngEncoder *)state)->writer);
}

const Encoder PNG_ENCODER = {FORMAT_PNG, sizeof(PngEncoder), open_png, start_file,
                             add_rows,   end_frame,          end_file};
