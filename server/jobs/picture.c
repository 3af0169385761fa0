#include "server/jobs/picture.h"

#include <stdio.h>

#include "kernels/deflate/deflate.h"
#include "protocol/archives/zip_writer.h"
#include "protocol/images/png_writer.h"

const char *const COMPRESSION_NAMES[] = {"fast", "best", NULL};

struct Picture {
    Job *job;
    PictureSpec spec;
    uint32_t frame, row; // the next to come
    PngWriter png;
    Deflater deflater;
    uint8_t *host_pixels; // the frame so far, for libpng

    // In an archive, each frame is a file that is made aside, since its size and CRC go before it.
    bool zipped;
    ZipWriter zip;
    Pool member_pool;
    Output member;
};

static void take_stream(void *png, Bytes bytes) {
    png_writer_data(png, bytes);
}

static void clear_pool(void *pool) {
    pool_clear(pool);
}

Picture *picture_open(Job *job, const PictureSpec *spec, Error *error) {
    Picture *picture = pool_alloc(job->pool, 1, sizeof *picture, error);
    if (!picture) {
        return NULL;
    }
    *picture = (Picture){
        .job = job,
        .spec = *spec,
        .deflater = {.shape = spec->shape, take_stream, &picture->png, &job->arena, job->pool},
        .zipped = job->result.format == FORMAT_ZIP,
        .zip = {.output = &job->output},
        .member_pool = {.heap = job->pool->heap},
    };
    if (spec->frames > 1) {
        output_allow_spooling(&job->output, job->spool);
    }
    if (spec->compression == COMPRESSION_BEST) {
        job->slow_encode = true;
        picture->host_pixels =
            pool_alloc(job->pool, spec->shape.height, picture_row_size(spec->shape), error);
        if (!picture->host_pixels) {
            return NULL;
        }
    } else {
        job->device_estimate += deflate_device_bytes(spec->shape);
    }
    return pool_defer(job->pool, clear_pool, &picture->member_pool, error) ? picture : NULL;
}

static void start_frame(Picture *picture) {
    const PictureSpec *spec = &picture->spec;
    if (picture->zipped) {
        picture->member = (Output){.pool = &picture->member_pool};
        picture->png = (PngWriter){.output = &picture->member, .shape = spec->shape};
        png_writer_start(&picture->png);
    } else if (picture->frame == 0) {
        picture->png = (PngWriter){
            .output = &picture->job->output, .shape = spec->shape, .frames = spec->frames, .fps = spec->fps};
        png_writer_start(&picture->png);
    }
    png_writer_start_frame(&picture->png);
}

static bool end_frame(Picture *picture, Error *error) {
    if (picture->host_pixels && !png_writer_compress(&picture->png, picture->host_pixels, error)) {
        return false;
    }
    if (picture->zipped) {
        png_writer_finish(&picture->png);
        if (!output_ok(&picture->member, error)) {
            return false;
        }
        char name[32];
        snprintf(name, sizeof name, "frame-%04u.png", picture->frame);
        zip_writer_add(&picture->zip, name, picture->member.pieces, picture->member.piece_count,
                       output_write);
        pool_clear(&picture->member_pool);
    }
    picture->frame++;
    picture->row = 0;
    return output_ok(&picture->job->output, error);
}

bool picture_add_rows(Picture *picture, Stream *stream, const void *pixels, uint32_t rows, Error *error) {
    const PictureShape shape = picture->spec.shape;
    const size_t row_size = picture_row_size(shape);
    for (uint32_t done = 0; done < rows && stream_ok(stream, error);) {
        // A frame is ended as late as can be, so that libpng's work on the last one holds no device's worker.
        if (picture->row == shape.height && !end_frame(picture, error)) {
            return false;
        }
        if (picture->row == 0) {
            start_frame(picture);
        }
        const uint8_t *band = (const uint8_t *)pixels + done * row_size;
        const uint32_t count = min_u32(rows - done, shape.height - picture->row);
        if (picture->host_pixels) {
            stream_download(stream, picture->host_pixels + picture->row * row_size, band, count * row_size);
        } else if (!deflate_rows(&picture->deflater, stream, band, count, error)) {
            return false;
        }
        picture->row += count;
        done += count;
    }
    return stream_ok(stream, error);
}

bool picture_finish(Picture *picture, Error *error) {
    if (!end_frame(picture, error)) {
        return false;
    }
    if (picture->zipped) {
        return zip_writer_finish(&picture->zip, error);
    }
    png_writer_finish(&picture->png);
    return output_ok(&picture->job->output, error);
}
