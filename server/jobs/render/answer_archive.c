// A zip with a file for each pass of each view: a PNG, or an npy for what no PNG can hold. Unless there is
// only one pass of PNGs, each pass has a folder.
#include <stdio.h>

#include "protocol/archives/zip_writer.h"
#include "protocol/arrays/npy.h"
#include "server/jobs/render/answer.h"

typedef struct ArchiveAnswer {
    ZipWriter zip;
    Picture *pictures[PASS_COUNT];
    Array arrays[PASS_COUNT]; // the view so far, of a pass that is no picture
} ArchiveAnswer;

// A zip has the camera only if `fields` names it.
static bool wants_matrix(const Answer *answer, CameraMatrix matrix) {
    const Result *result = &answer->job->result;
    return result->asked && result_wants(result, CAMERA_MATRIX_NAMES[matrix]);
}

static bool open_archive(Answer *answer, Error *error) {
    Job *job = answer->job;
    ArchiveAnswer *archive = answer->state = pool_zeroed(job->pool, 1, sizeof *archive, error);
    if (!archive) {
        return false;
    }
    archive->zip.output = &job->output;
    output_allow_spooling(&job->output, job->spool);
    const bool alone = count_ones(answer->spec->passes) == 1 && !wants_matrix(answer, MATRIX_POSE) &&
                       !wants_matrix(answer, MATRIX_INTRINSICS);
    bool ok = true;
    for (Pass pass = 0; ok && pass < PASS_COUNT; pass++) {
        if (answer->spec->passes & PASS_BIT(pass) & UNPICTURED_PASSES) {
            Array *array = &archive->arrays[pass];
            *array = answer_layout(answer, pass);
            array->data = pool_alloc(job->pool, array_bytes(array), 1, error);
            ok = array->data != NULL;
        } else if (answer->spec->passes & PASS_BIT(pass)) {
            archive->pictures[pass] =
                answer_open_picture(answer, pass, &archive->zip, alone ? NULL : PASS_NAMES[pass], error);
            ok = archive->pictures[pass] != NULL;
        }
    }
    return ok;
}

static void add_array(ZipWriter *zip, const char *folder, uint32_t view, const Array *array) {
    char name[64], header[NPY_HEADER_SIZE];
    snprintf(name, sizeof name, "%s/frame-%04u.npy", folder, view);
    const Bytes pieces[] = {npy_header_of(array, header), bytes_of(array->data, array_bytes(array))};
    zip_writer_add(zip, name, pieces, COUNT_OF(pieces), output_write);
}

static void add_arrays(const Answer *answer, uint32_t view) {
    ArchiveAnswer *archive = answer->state;
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        if (archive->arrays[pass].data) {
            add_array(&archive->zip, PASS_NAMES[pass], view, &archive->arrays[pass]);
        }
    }
    for (CameraMatrix matrix = 0; matrix < MATRIX_COUNT; matrix++) {
        if (wants_matrix(answer, matrix)) {
            MatrixRoom room;
            const Array array = views_matrix(answer->views, view, matrix, &room);
            add_array(&archive->zip, CAMERA_MATRIX_NAMES[matrix], view, &array);
        }
    }
}

static bool take_rows(Answer *answer, Stream *stream, uint32_t view, const Film *film, Error *error) {
    ArchiveAnswer *archive = answer->state;
    bool ok = true;
    // The last view's pictures are written while the device is still drawing this one.
    for (Pass pass = 0; ok && pass < PASS_COUNT; pass++) {
        ok = !archive->pictures[pass] || picture_flush(archive->pictures[pass], error);
    }
    for (Pass pass = 0; ok && pass < PASS_COUNT; pass++) {
        const Array *array = &archive->arrays[pass];
        if (archive->pictures[pass]) {
            const void *pixels = film_pack(film, stream, pass, (float)answer->params->depth_scale);
            ok = picture_add_rows(archive->pictures[pass], stream, pixels, film->rows, error);
        } else if (array->data && film->passes[pass]) {
            const size_t start =
                PASS_BIT(pass) & INSTANCE_PASSES ? 0 : array_bytes(array) / array->shape[0] * film->top;
            stream_download(stream, (uint8_t *)array->data + start, film->passes[pass],
                            answer_film_values(answer, film, pass) * dtype_size(array->dtype));
        }
    }
    if (ok && film->top + film->rows == answer->spec->height) {
        add_arrays(answer, view);
    }
    return ok && stream_ok(stream, error) && output_ok(&answer->job->output, error);
}

static bool finish_archive(Answer *answer, Error *error) {
    ArchiveAnswer *archive = answer->state;
    bool ok = true;
    for (Pass pass = 0; ok && pass < PASS_COUNT; pass++) {
        ok = !archive->pictures[pass] || picture_flush(archive->pictures[pass], error);
    }
    return ok && zip_writer_finish(&archive->zip, error);
}

const AnswerKind ARCHIVE_ANSWER = {FORMAT_BIT(FORMAT_ZIP), open_archive, take_rows, finish_archive};
