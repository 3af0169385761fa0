// The passes of one view as the channels of an OpenEXR file.
#include <stdio.h>

#include "protocol/images/exr_writer.h"
#include "server/jobs/render/answer.h"

enum { MOST_CHANNELS = 4 * PASS_COUNT };

// A channel is named `pass.letter`, but the usual three go by their letters alone.
static const struct {
    const char *letters;
    bool bare;
} NAMING[PASS_COUNT] = {
    [PASS_RADIANCE] = {"RGB", true},
    [PASS_ALPHA] = {"A", true},
    [PASS_DEPTH] = {"Z", true},
    [PASS_NORMAL] = {"XYZ", false},
    [PASS_SHADING_NORMAL] = {"XYZ", false},
    [PASS_ALBEDO] = {"RGB", false},
    [PASS_UV] = {"UV", false},
    [PASS_FLOW] = {"XY", false},
};

typedef struct ExrAnswer {
    ExrChannel channels[MOST_CHANNELS];
    ExrWriter writer;
    uint32_t *rows[PASS_COUNT]; // on their way from the device
    uint32_t row_capacity;
} ExrAnswer;

static bool open_exr(Answer *answer, Error *error) {
    Job *job = answer->job;
    if (answer->views->count > 1) {
        return FAIL(error, ERROR_INVALID, "format: an EXR holds one picture; use npz or zip for several");
    }
    if (answer->spec->passes & INSTANCE_PASSES) {
        return FAIL(error, ERROR_INVALID, "passes: an EXR cannot hold boxes; use format npz, json or zip");
    }
    output_allow_spooling(&job->output, job->spool);
    answer->state = pool_zeroed(job->pool, 1, sizeof(ExrAnswer), error);
    return answer->state != NULL;
}

// Makes room for a band of so many rows, and points the channels into it.
static bool reserve_rows(Answer *answer, uint32_t rows, Error *error) {
    ExrAnswer *exr = answer->state;
    const RenderSpec *spec = answer->spec;
    exr->row_capacity = rows;
    exr->writer =
        (ExrWriter){&answer->job->output, spec->width, spec->height, exr->channels, .channel_count = 0};
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        if (!(spec->passes & PASS_BIT(pass))) {
            continue;
        }
        const PassLayout *layout = &PASS_LAYOUTS[pass];
        exr->rows[pass] = pool_resize(answer->job->pool, exr->rows[pass], (size_t)rows * spec->width,
                                      passes_pixel_size(PASS_BIT(pass)), error);
        if (!exr->rows[pass]) {
            return false;
        }
        for (uint32_t index = 0; index < layout->channels; index++) {
            ExrChannel *channel = &exr->channels[exr->writer.channel_count++];
            *channel = (ExrChannel){
                .is_integer = layout->dtype == DTYPE_INT32, exr->rows[pass] + index, layout->channels};
            const char *letters = NAMING[pass].letters;
            snprintf(channel->name, sizeof channel->name, "%s%s%.1s",
                     NAMING[pass].bare ? "" : PASS_NAMES[pass], letters && !NAMING[pass].bare ? "." : "",
                     letters ? letters + index : "");
        }
    }
    exr_sort_channels(&exr->writer);
    return true;
}

static bool take_rows(Answer *answer, Stream *stream, uint32_t view, const Film *film, Error *error) {
    (void)view;
    ExrAnswer *exr = answer->state;
    if (film->rows > exr->row_capacity && !reserve_rows(answer, film->rows, error)) {
        return false;
    }
    if (film->top == 0) {
        exr_writer_start(&exr->writer);
    }
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        if (exr->rows[pass]) {
            stream_download(stream, exr->rows[pass], film->passes[pass],
                            (size_t)film->rows * film->width * passes_pixel_size(PASS_BIT(pass)));
        }
    }
    exr_writer_rows(&exr->writer, film->top, film->rows);
    return output_ok(&answer->job->output, error);
}

static bool finish_exr(Answer *answer, Error *error) {
    return output_ok(&answer->job->output, error);
}

const AnswerKind EXR_ANSWER = {FORMAT_BIT(FORMAT_EXR), open_exr, take_rows, finish_exr};
