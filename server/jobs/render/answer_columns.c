// Passes as columns, with the camera that was used. A long npz of several views is spooled as it is drawn.
#include "protocol/arrays/npz_spool.h"
#include "server/jobs/columns.h"
#include "server/jobs/render/answer.h"

// Columns for a client's shared memory wait on the device, unless they take more than this share of the
// host's budget, which no segment would hold.
enum { SEGMENT_SHARE = 8 };

Array answer_layout(const Answer *answer, Pass pass) {
    const PassLayout *own = &PASS_LAYOUTS[pass];
    Array layout = PASS_BIT(pass) & INSTANCE_PASSES
                       ? ARRAY_LAYOUT(own->dtype, answer->job->geometry.instance_count, own->channels)
                       : ARRAY_LAYOUT(own->dtype, answer->spec->height, answer->spec->width, own->channels);
    layout.rank -= own->channels == 1;
    return layout;
}

size_t answer_film_values(const Answer *answer, const Film *film, Pass pass) {
    const size_t instances = film->passes[pass] ? answer->job->geometry.instance_count : 0;
    return PASS_LAYOUTS[pass].channels *
           (PASS_BIT(pass) & INSTANCE_PASSES ? instances : (size_t)film->rows * film->width);
}

static Array for_all_views(const Views *views, Array layout) {
    if (views->has_axis) {
        memmove(layout.shape + 1, layout.shape, layout.rank++ * sizeof *layout.shape);
        layout.shape[0] = views->count;
    }
    return layout;
}

static bool should_spool(const Answer *answer, size_t bytes) {
    const Job *job = answer->job;
    return answer->views->has_axis && job->spool && job->result.format == FORMAT_NPZ &&
           (job->feeds_job ? bytes > heap_limit(job->pool->heap) / SEGMENT_SHARE
                           : output_is_long(&job->output, bytes));
}

static bool open_columns(Answer *answer, Error *error) {
    Job *job = answer->job;
    Column columns[PASS_COUNT];
    size_t count = 0, bytes = 0;
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        if (answer->spec->passes & PASS_BIT(pass)) {
            columns[count] = (Column){.name = PASS_NAMES[pass],
                                      .array = for_all_views(answer->views, answer_layout(answer, pass))};
            bytes += array_bytes(&columns[count++].array);
        }
    }
    if (should_spool(answer, bytes)) {
        job->feeds_job = false;
        job->slow_encode = true;
        output_allow_spooling(&job->output, job->spool);
        answer->state = npz_spool_open(columns, count, &job->output, error);
        return answer->state != NULL;
    }
    bool ok = true;
    for (size_t column = 0; ok && column < count; column++) {
        ok = job_declare(job, columns[column].name, columns[column].array, error);
    }
    return ok;
}

static bool spool_values(NpzSpool *spool, size_t column, Stream *stream, const uint8_t *values, size_t size,
                         Error *error) {
    for (size_t done = 0, room; done < size; done += room) {
        room = size - done;
        void *target = npz_spool_room(spool, column, &room, error);
        if (!target) {
            return false;
        }
        stream_download(stream, target, values + done, room);
    }
    return true;
}

static bool take_rows(Answer *answer, Stream *stream, uint32_t view, const Film *film, Error *error) {
    (void)view;
    bool ok = true;
    size_t column = 0;
    for (Pass pass = 0; ok && pass < PASS_COUNT; pass++) {
        if (!(answer->spec->passes & PASS_BIT(pass))) {
            continue;
        }
        const size_t count = answer_film_values(answer, film, pass);
        if (answer->state) {
            ok = spool_values(answer->state, column++, stream, film->passes[pass],
                              count * dtype_size(PASS_LAYOUTS[pass].dtype), error);
        } else if (count > 0) {
            job_append(answer->job, stream, PASS_NAMES[pass], film->passes[pass], count);
        }
    }
    return ok && stream_ok(stream, error);
}

static bool add_matrices(Answer *answer, CameraMatrix matrix, Error *error) {
    Result *result = &answer->job->result;
    const Views *views = answer->views;
    if (!result_wants(result, CAMERA_MATRIX_NAMES[matrix])) {
        return true;
    }
    MatrixRoom room;
    const Array one = views_matrix(views, 0, matrix, &room), all = for_all_views(views, one);
    uint8_t *column = result_column(result, CAMERA_MATRIX_NAMES[matrix], all.rank, all.shape, error);
    for (uint32_t view = 0; column && view < views->count; view++) {
        memcpy(column + view * array_bytes(&one), views_matrix(views, view, matrix, &room).data,
               array_bytes(&one));
    }
    return column != NULL;
}

static bool finish_columns(Answer *answer, Error *error) {
    const Result *result = &answer->job->result;
    return add_matrices(answer, MATRIX_POSE, error) && add_matrices(answer, MATRIX_INTRINSICS, error) &&
           (!answer->state || npz_spool_finish(answer->state, result->columns, result->column_count, error));
}

const AnswerKind COLUMNS_ANSWER = {COLUMN_FORMATS, open_columns, take_rows, finish_columns};
