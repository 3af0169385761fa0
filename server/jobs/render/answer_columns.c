// Passes as columns, with the camera that was used.
#include "server/jobs/columns.h"
#include "server/jobs/render/answer.h"

static bool open_columns(Answer *answer, Error *error) {
    const RenderSpec *spec = answer->spec;
    if (answer->views->count > 1) {
        return FAIL(error, ERROR_INVALID, "frames needs format png or zip");
    }
    bool ok = true;
    for (Pass pass = 0; ok && pass < PASS_COUNT; pass++) {
        Array layout =
            ARRAY_LAYOUT(PASS_LAYOUTS[pass].dtype, spec->height, spec->width, PASS_LAYOUTS[pass].channels);
        layout.rank -= layout.shape[2] == 1;
        ok = !(spec->passes & PASS_BIT(pass)) || job_declare(answer->job, PASS_NAMES[pass], layout, error);
    }
    return ok;
}

static bool take_rows(Answer *answer, Stream *stream, uint32_t view, const Film *film, Error *error) {
    (void)view;
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        job_append(answer->job, stream, PASS_NAMES[pass], film->passes[pass],
                   (size_t)film->rows * film->width * PASS_LAYOUTS[pass].channels);
    }
    return stream_ok(stream, error);
}

static bool add_matrix(Result *result, const char *name, size_t side, const void *values, size_t size,
                       Error *error) {
    if (!result_wants(result, name)) {
        return true;
    }
    void *column = RESULT_COLUMN(result, name, error, side, side);
    return column && memcpy(column, values, size);
}

static bool add_camera(Answer *answer, Error *error) {
    const Camera camera = views_camera(answer->views, 0);
    const DVec3 x = camera.right, y = camera.down, z = camera.forward, eye = camera.eye;
    const double pose[4][4] = {
        {x.x, y.x, z.x, eye.x}, {x.y, y.y, z.y, eye.y}, {x.z, y.z, z.z, eye.z}, {0, 0, 0, 1}};
    const float intrinsics[3][3] = {
        {(float)camera.fx, 0, (float)camera.cx}, {0, (float)camera.fy, (float)camera.cy}, {0, 0, 1}};
    Result *result = &answer->job->result;
    return add_matrix(result, "pose", 4, pose, sizeof pose, error) &&
           add_matrix(result, "intrinsics", 3, intrinsics, sizeof intrinsics, error);
}

const AnswerKind COLUMNS_ANSWER = {COLUMN_FORMATS, open_columns, take_rows, add_camera};
