#include "server/jobs/picture.h"

#include <png.h>
#include <stdio.h>
#include <zlib.h>

#include "protocol/archives/zip_writer.h"
#include "protocol/images/jpeg_writer.h"
#include "protocol/images/webp_writer.h"
#include "server/jobs/encoder.h"

const char *const COMPRESSION_NAMES[] = {"fast", "best", NULL};

// The first also makes the members of an archive.
static const Encoder *const ENCODERS[] = {&PNG_ENCODER, &JPEG_ENCODER, &WEBP_ENCODER};

struct Picture {
    Job *job;
    PictureSpec spec;
    const Encoder *encoder;
    void *state;         // the encoder's
    uint32_t frame, row; // the next to come

    // In an archive, each frame is a file that is made aside, since its size and CRC go before it.
    bool zipped;
    ZipWriter zip;
    Pool member_pool;
    Output member;
};

uint64_t picture_libraries_version(Format format) {
    uint64_t version = png_access_version_number();
    for (const char *at = zlibVersion(); *at; at++) {
        version = random_bits(version, (uint8_t)*at);
    }
    return format == FORMAT_JPEG   ? jpeg_writer_version()
           : format == FORMAT_WEBP ? webp_writer_version()
                                   : version;
}

static void clear_pool(void *pool) {
    pool_clear(pool);
}

Picture *picture_open(Job *job, const PictureSpec *spec, Error *error) {
    const Encoder *encoder = ENCODERS[0];
    for (size_t index = 0; index < COUNT_OF(ENCODERS); index++) {
        encoder = ENCODERS[index]->format == job->result.format ? ENCODERS[index] : encoder;
    }
    Picture *picture = pool_alloc(job->pool, 1, sizeof *picture, error);
    void *state = pool_zeroed(job->pool, 1, encoder->state_size, error);
    if (!picture || !state) {
        return NULL;
    }
    *picture = (Picture){
        .job = job,
        .spec = *spec,
        .encoder = encoder,
        .state = state,
        .zipped = job->result.format == FORMAT_ZIP,
        .zip = {.output = &job->output},
        .member_pool = {.heap = job->pool->heap},
    };
    if (spec->frames > 1) {
        output_allow_spooling(&job->output, job->spool);
    }
    return encoder->open(state, job, &picture->spec, error) &&
                   pool_defer(job->pool, clear_pool, &picture->member_pool, error)
               ? picture
               : NULL;
}

static void start_frame(Picture *picture) {
    if (picture->zipped) {
        picture->member = (Output){.pool = &picture->member_pool};
        picture->encoder->start_file(picture->state, &picture->member, 1);
    } else if (picture->frame == 0) {
        picture->encoder->start_file(picture->state, &picture->job->output, picture->spec.frames);
    }
}

static bool end_frame(Picture *picture, Error *error) {
    if (!picture->encoder->end_frame(picture->state, error)) {
        return false;
    }
    if (picture->zipped) {
        picture->encoder->end_file(picture->state);
        if (!output_ok(&picture->member, error)) {
            return false;
        }
        const char *folder = picture->spec.folder;
        char name[64];
        snprintf(name, sizeof name, "%s%sframe-%04u.%s", folder ? folder : "", folder ? "/" : "",
                 picture->frame, FORMAT_NAMES[picture->encoder->format]);
        zip_writer_add(picture->spec.zip ? picture->spec.zip : &picture->zip, name, picture->member.pieces,
                       picture->member.piece_count, output_write);
        pool_clear(&picture->member_pool);
    }
    picture->frame++;
    picture->row = 0;
    return output_ok(&picture->job->output, error);
}

bool picture_flush(Picture *picture, Error *error) {
    return picture->row < picture->spec.shape.height || end_frame(picture, error);
}

bool picture_add_rows(Picture *picture, Stream *stream, const void *pixels, uint32_t rows, Error *error) {
    const PictureShape shape = picture->spec.shape;
    for (uint32_t done = 0; done < rows && stream_ok(stream, error);) {
        // A frame is ended as late as can be, so that the host's work on the last one holds no device's
        // worker.
        if (!picture_flush(picture, error)) {
            return false;
        }
        if (picture->row == 0) {
            start_frame(picture);
        }
        const uint8_t *band = (const uint8_t *)pixels + done * picture_row_size(shape);
        const uint32_t count = min_u32(rows - done, shape.height - picture->row);
        if (!picture->encoder->add_rows(picture->state, stream, band, picture->row, count, error)) {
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
    picture->encoder->end_file(picture->state);
    return output_ok(&picture->job->output, error);
}
