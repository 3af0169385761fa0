// Passes as columns, with the camera that was used.
#include "server/jobs/render/answer.h"

static bool open_columns(Answer *answer, Error *error) {
    const RenderSpec *spec = answer->spec;
    if (answer->views->count > 1) {
        return FAIL(error, ERROR_INVALID, "frames needs format png or zip");
    }
    void **columns = answer->state = pool_zeroed(answer->job->pool, PASS_COUNT, sizeof(void *), error);
    bool ok = columns != NULL;
    for (Pass pass = 0; ok && pass < PASS_COUNT; pass++) {
        const size_t shape[] = {spec->height, spec->width, PASS_LAYOUTS[pass].channels};
        if (spec->passes & PASS_BIT(pass)) {
            columns[pass] =
                result_column(&answer->job->result, PASS_NAMES[pass], shape[2] > 1 ? 3 : 2, shape, error);
            ok = columns[pass] != NULL;
        }
    }
    return ok;
}

static bool take_rows(Answer *answer, Stream *stream, uint32_t view, const Film *film, Error *error) {
    void **columns = answer->state;
    const size_t first_row = (size_t)view * answer->spec->height + film->top;
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        const size_t row_size = film->width * passes_pixel_size(PASS_BIT(pass));
        if (columns[pass]) {
            stream_download(stream, (uint8_t *)columns[pass] + first_row * row_size, film->passes[pass],
                            film->rows * row_size);
        }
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
