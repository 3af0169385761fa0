// One pass as a picture or an animation.
#include <inttypes.h>

#include "server/jobs/render/answer.h"
#include "server/jobs/variants.h"

static Pass only_pass(const Answer *answer) {
    return (Pass)(bit_width_u32(answer->spec->passes) - 1);
}

static bool check_ids_fit(const Job *job, Pass pass, Error *error) {
    const Geometry *geometry = &job->geometry;
    const int64_t most = pass == PASS_TRIANGLE ? (1 << 24) - 2 : UINT16_MAX - 1;
    for (uint32_t index = 0; index < geometry->instance_count && PASS_LAYOUTS[pass].dtype == DTYPE_INT32;
         index++) {
        const Instance *instance = &geometry->instances[index];
        const int64_t id = pass == PASS_INSTANCE ? (int64_t)index
                           : pass == PASS_LABEL  ? instance->label
                                                 : job_last_triangle(job, instance->mesh);
        if (id < -1 || id > most) {
            return FAIL(error, ERROR_INVALID,
                        "passes: %s %" PRId64 " does not fit a PNG, which holds 0 to %" PRId64
                        "; use format=npz",
                        PASS_NAMES[pass], id, most);
        }
    }
    return true;
}

Picture *answer_open_picture(const Answer *answer, Pass pass, struct ZipWriter *zip, const char *folder,
                             Error *error) {
    const RenderSpec *drawn = answer->spec;
    const bool opaque = pass == PASS_COLOR && drawn->style.display.background.a;
    const PictureSpec spec = {
        .shape = {drawn->width, drawn->height, opaque ? PIXEL_RGB : PASS_LAYOUTS[pass].packed},
        .compression = answer->params->compression,
        .quality = answer->params->quality,
        .frames = answer->views->count,
        .fps = answer->views->fps,
        .zip = zip,
        .folder = folder};
    return check_ids_fit(answer->job, pass, error) ? picture_open(answer->job, &spec, error) : NULL;
}

static bool open_picture(Answer *answer, Error *error) {
    const uint32_t passes = answer->spec->passes;
    if (passes & UNPICTURED_PASSES) {
        return FAIL(error, ERROR_INVALID, "passes: a picture cannot hold %s; use format npz or zip",
                    passes & PASS_BIT(PASS_FLOW) ? "flow" : "boxes");
    }
    if (count_ones(passes) != 1) {
        return FAIL(error, ERROR_INVALID,
                    "passes: a picture holds one pass; use format=npz or zip for several");
    }
    const Pass pass = only_pass(answer);
    const Format format = answer->job->result.format;
    if ((format == FORMAT_JPEG || format == FORMAT_WEBP) &&
        (pass == PASS_DEPTH || PASS_LAYOUTS[pass].dtype == DTYPE_INT32)) {
        return FAIL(error, ERROR_INVALID, "passes: %s would not keep its values as %s; use png or npz",
                    PASS_NAMES[pass], FORMAT_NAMES[format]);
    }
    answer->state = answer_open_picture(answer, pass, NULL, NULL, error);
    return answer->state != NULL;
}

static bool take_pixels(Answer *answer, Stream *stream, uint32_t view, const Film *film, Error *error) {
    (void)view;
    const void *pixels = film_pack(film, stream, only_pass(answer), (float)answer->params->depth_scale);
    return picture_add_rows(answer->state, stream, pixels, film->rows, error);
}

static bool finish_picture(Answer *answer, Error *error) {
    return picture_finish(answer->state, error);
}

const AnswerKind PICTURE_ANSWER = {PICTURE_FORMATS, open_picture, take_pixels, finish_picture};
