// A query string on the first line and a body after it, read into parameters of every type.
#include "protocol/parameters/camera.h"
#include "protocol/parameters/placement.h"
#include "protocol/requests/input.h"
#include "tests/fuzz/support/trial.h"

typedef struct Everything {
    bool flag;
    int64_t count;
    double size, spacing[2];
    const char *text;
    int mode;
    uint32_t fields;
    Color color;
    Array rays, ids;
    CameraSpec camera;
    TransformParam transform;
    Layout instances;
} Everything;

static const char *const WORDS[] = {"one", "two", NULL};

static const Param PARAMS[] = {
    {PARAM(Everything, flag, BOOL)},
    {PARAM(Everything, count, INTEGER), .range = {1, 100}, .fallback = "3"},
    {PARAM(Everything, size, NUMBER), .positive = true},
    {PARAM(Everything, spacing, NUMBERS), .spread = true},
    {PARAM(Everything, text, TEXT)},
    {PARAM(Everything, mode, CHOICE), .choices = WORDS},
    {PARAM(Everything, fields, CHOICES), .choices = WORDS},
    {PARAM(Everything, color, COLOR), .choices = WORDS},
    {PARAM(Everything, rays, ARRAY), .shape = "N,6|N,8"},
    {PARAM(Everything, ids, ARRAY), .shape = "N", .element = AS_UINT32},
    {PARAM(Everything, camera, OBJECT), .members = CAMERA_PARAMS},
    {PARAM(Everything, transform, CUSTOM), .custom = &TRANSFORM_PARAM},
    {PARAM(Everything, instances, CUSTOM), .custom = &LAYOUT_PARAM},
    {0},
};

bool try_input(Trial *trial) {
    Bytes body = trial->input;
    trial->input = take_until(&body, '\n');
    Everything all = {0};
    const InputSpec spec = {.query = trial_text(trial),
                            .body = body,
                            .groups = &(ParamGroup){PARAMS, &all},
                            .group_count = 1,
                            .main_array = "rays",
                            .takes_mesh = true,
                            .limits = &trial->limits,
                            .reader = {.pool = &trial->pool}};
    Input input;
    if (!input_read(&spec, &input, &trial->error) || !camera_check(&all.camera, &trial->error)) {
        return false;
    }
    REQUIRE(trial, all.count >= 1 && all.count <= 100 && !(all.size <= 0));
    if (all.rays.data) {
        REQUIRE(trial, all.rays.rank == 2 && (all.rays.shape[1] == 6 || all.rays.shape[1] == 8));
        touch_array(&all.rays);
    }
    return true;
}
