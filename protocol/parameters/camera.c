#include "protocol/parameters/camera.h"

#include <stdio.h>

// Rays are float32, and squares of lengths must stay finite in float64.
#define FARTHEST 1e30
#define FARTHEST_CENTRE 1e7
#define ANYWHERE .range = {-FARTHEST, FARTHEST}
#define A_LENGTH .range = {1 / FARTHEST, FARTHEST}

enum { MOST_CAMERAS = 65535 }; // as max-frames can be

// Poses that were printed with four digits pass.
static bool is_rotation(const Transform *transform) {
    for (int row = 0; row < 3; row++) {
        for (int other = 0; other <= row; other++) {
            if (!(fabs(dvec3_dot(transform->rows[row], transform->rows[other]) - (row == other)) < 0.01)) {
                return false;
            }
        }
    }
    return transform_determinant(transform) > 0;
}

static bool pose_of_matrix(const double *m, size_t count, const char *path, Transform *pose, Error *error) {
    if (count == 16 && (m[12] != 0 || m[13] != 0 || m[14] != 0 || fabs(m[15] - 1) > 1e-6)) {
        return FAIL(error, ERROR_INVALID, "%s: the last row must be 0, 0, 0, 1; is the matrix transposed?",
                    path);
    }
    *pose = (Transform){.rows = {{m[0], m[1], m[2]}, {m[4], m[5], m[6]}, {m[8], m[9], m[10]}},
                        .offset = {m[3], m[7], m[11]}};
    if (!is_rotation(pose)) {
        return FAIL(error, ERROR_INVALID,
                    "%s must be a rotation and a translation, with no scale or mirroring", path);
    }
    return dvec3_largest(pose->offset) <= FARTHEST ||
           FAIL(error, ERROR_INVALID, "%s: the translation must be within %g", path, FARTHEST);
}

static bool read_numbers(const ParamReader *reader, const char *shape, json_t *value, const char *path,
                         Array *array, Error *error) {
    const Param numbers = {.type = PARAM_ARRAY, .size = sizeof(Array), .shape = shape, .element = AS_FLOAT64};
    *array = (Array){0};
    return param_read(reader, &numbers, value, path, array, error);
}

// Room for what is read from each matrix of a stack.
static void *new_stack(const ParamReader *reader, const Array *matrices, size_t size, const char *path,
                       Error *error) {
    if (matrices->shape[0] == 0 || matrices->shape[0] > MOST_CAMERAS) {
        error_set(error, ERROR_INVALID, "%s has %zu matrices; it must have from 1 to max-frames", path,
                  matrices->shape[0]);
        return NULL;
    }
    return pool_alloc(reader->pool, matrices->shape[0], size, error);
}

static bool read_pose(const ParamReader *reader, json_t *value, const char *path, void *target,
                      Error *error) {
    CameraPose *pose = target;
    Array array;
    if (!read_numbers(reader, "4,4|3,4|16|12|N,4,4|N,3,4", value, path, &array, error)) {
        return false;
    }
    pose->given = true;
    if (array.rank < 3) {
        return pose_of_matrix(array.data, array_count(&array), path, &pose->to_world, error);
    }
    Transform *stack = new_stack(reader, &array, sizeof *stack, path, error);
    const size_t each = array.shape[1] * array.shape[2];
    for (pose->stack = stack; stack && pose->count < array.shape[0]; pose->count++) {
        if (!pose_of_matrix((const double *)array.data + pose->count * each, each, path, &stack[pose->count],
                            error)) {
            return FAIL_WITHIN(error, "view %zu", pose->count);
        }
    }
    return stack != NULL;
}

#define ARRAY_SCHEMA "{\"$ref\": \"#/components/schemas/ArrayValue\"}"

static const ParamCustom POSE = {read_pose, ARRAY_SCHEMA};

static const Param INTRINSICS_PARAMS[] = {
    {PARAM(Intrinsics, fx, NUMBER), A_LENGTH,
     .help = "The focal length across, in pixels. It must be given."},
    {PARAM(Intrinsics, fy, NUMBER), A_LENGTH, .help = "The focal length down, in pixels. It must be given."},
    {PARAM(Intrinsics, cx, NUMBER), .range = {-FARTHEST_CENTRE, FARTHEST_CENTRE},
     .help = "The column of the view axis. By default the middle, (width - 1) / 2."},
    {PARAM(Intrinsics, cy, NUMBER), .range = {-FARTHEST_CENTRE, FARTHEST_CENTRE},
     .help = "The row of the view axis. By default the middle, (height - 1) / 2."},
    {0},
};

static bool intrinsics_of_matrix(const double *m, const char *path, Intrinsics *lens, Error *error) {
    if (m[3] != 0 || m[6] != 0 || m[7] != 0 || fabs(m[8] - 1) > 1e-6) {
        return FAIL(error, ERROR_INVALID,
                    "%s must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]; is the matrix transposed?", path);
    }
    if (m[1] != 0) {
        return FAIL(error, ERROR_INVALID, "%s has a skew of %g; it must be 0", path, m[1]);
    }
    *lens = (Intrinsics){.given = true, .fx = m[0], .fy = m[4], .cx = m[2], .cy = m[5]};
    return (min_f64(lens->fx, lens->fy) >= 1 / FARTHEST && max_f64(lens->fx, lens->fy) <= FARTHEST &&
            max_f64(fabs(lens->cx), fabs(lens->cy)) <= FARTHEST_CENTRE) ||
           FAIL(error, ERROR_INVALID, "%s: fx and fy must be from %g to %g, and cx and cy within %g", path,
                1 / FARTHEST, FARTHEST, FARTHEST_CENTRE);
}

static bool read_intrinsics(const ParamReader *reader, json_t *value, const char *path, void *target,
                            Error *error) {
    Intrinsics *lens = target;
    if (json_is_object(value) && !json_object_get(value, "job")) {
        lens->given = true;
        return params_read(reader, INTRINSICS_PARAMS, value, path, lens, error);
    }
    Array array;
    if (!read_numbers(reader, "3,3|9|N,3,3", value, path, &array, error)) {
        return false;
    }
    if (array.rank < 3) {
        return intrinsics_of_matrix(array.data, path, lens, error);
    }
    Intrinsics *stack = new_stack(reader, &array, sizeof *stack, path, error);
    lens->given = true;
    for (lens->stack = stack; stack && lens->count < array.shape[0]; lens->count++) {
        if (!intrinsics_of_matrix((const double *)array.data + 9 * lens->count, path, &stack[lens->count],
                                  error)) {
            return FAIL_WITHIN(error, "view %zu", lens->count);
        }
    }
    return stack != NULL;
}

static const ParamCustom INTRINSICS = {read_intrinsics, ARRAY_SCHEMA};

// OpenCV gives its coefficients as a row or a column, and pads them with zeros for its larger models.
static bool read_distortion(const ParamReader *reader, json_t *value, const char *path, void *target,
                            Error *error) {
    Array array;
    if (!read_numbers(reader, "N|1,N|N,1", value, path, &array, error)) {
        return false;
    }
    const double *terms = array.data;
    size_t count = array_count(&array);
    while (count > DISTORTION_TERMS && terms[count - 1] == 0) {
        count--;
    }
    if (count < DISTORTION_TERMS - 1 || count > DISTORTION_TERMS) {
        return FAIL(error, ERROR_INVALID, "%s has %zu numbers; it takes k1, k2, p1, p2 and optionally k3",
                    path, array_count(&array));
    }
    memcpy(target, terms, count * sizeof *terms);
    return array_check_range(&array, -1e6, 1e6, error) || FAIL_WITHIN(error, "%s", path);
}

static const ParamCustom DISTORTION = {read_distortion, ARRAY_SCHEMA};

static const char *const PROJECTIONS[] = {"perspective", "orthographic", NULL};

const Param CAMERA_PARAMS[] = {
    {PARAM(CameraSpec, eye, VECTOR), ANYWHERE, .help = "Where the camera stands."},
    {PARAM(CameraSpec, target, VECTOR), ANYWHERE,
     .help = "What it looks at and turns around. By default the centre of the geometry's bounds."},
    {PARAM(CameraSpec, up, VECTOR), ANYWHERE,
     .help = "Which way is up, and the axis of azimuth. By default the geometry's own."},
    {PARAM(CameraSpec, azimuth, NUMBER), .range = {-1e9, 1e9},
     .help = "Degrees around the geometry, anticlockwise seen from above; 0 looks from -y when up is z and "
             "from +z when up is y. When given, the fitted scale is the same at every azimuth. Otherwise the "
             "view is from 35 and is fitted tightly."},
    {PARAM(CameraSpec, elevation, NUMBER), .range = {-90, 90},
     .help = "Degrees above the horizon. By default 24 or, with no `distance`, up to 44 for flat geometry."},
    {PARAM(CameraSpec, distance, NUMBER), A_LENGTH,
     .help = "From the target. By default, where all the geometry fits."},
    {PARAM(CameraSpec, pose, CUSTOM), .custom = &POSE,
     .help = "Camera to world, 4 x 4, with OpenCV's axes: x right, y down, z forward. For render, N x 4 x 4 "
             "gives N views."},
    {PARAM(CameraSpec, projection, CHOICE), .choices = PROJECTIONS, .fallback = "\"perspective\"",
     .help = "Whether rays spread from the eye or run parallel."},
    {PARAM(CameraSpec, fov, NUMBER), .range = {0.001, 179},
     .help = "The vertical field of view in degrees; 40 by default."},
    {PARAM(CameraSpec, focal_length, NUMBER), .range = {1e-6, 1e9}, .help = "In the units of `film`."},
    {PARAM(CameraSpec, film, NUMBERS), .range = {1e-6, 1e9},
     .help = "Its width and height; 36 x 24 by default. The picture is the largest crop of it that has the "
             "picture's shape."},
    {PARAM(CameraSpec, intrinsics, CUSTOM), .custom = &INTRINSICS, .members = INTRINSICS_PARAMS,
     .help = "A calibrated lens, as an object or as OpenCV's 3 x 3 matrix; for render also N x 3 x 3. The "
             "first pixel's centre is (0, 0). When orthographic, fx and fy are pixels "
             "to a unit of length."},
    {PARAM(CameraSpec, distortion, CUSTOM), .custom = &DISTORTION,
     .help = "OpenCV's k1, k2, p1, p2 and k3. The lens must not fold over within the picture."},
    {PARAM(CameraSpec, height, NUMBER), A_LENGTH,
     .help = "The length that an orthographic picture spans from top to bottom. By default all fits."},
    {PARAM(CameraSpec, aperture, NUMBER), .range = {0, FARTHEST},
     .help = "The diameter of the lens, in the geometry's units, which blurs what is out of focus. By "
             "default 0."},
    {PARAM(CameraSpec, focus, NUMBER), A_LENGTH,
     .help = "The depth that is sharp, along the view axis. By default that of the target."},
    {0},
};

static bool read_cameras(const ParamReader *reader, json_t *value, const char *path, void *target,
                         Error *error) {
    const size_t count = json_array_size(value);
    if (count == 0 || count > MOST_CAMERAS) {
        return FAIL(error, ERROR_INVALID, "%s must be a list of cameras, from 1 to max-frames of them", path);
    }
    CameraSpec *specs = pool_zeroed(reader->pool, count, sizeof *specs, error);
    for (size_t index = 0; specs && index < count; index++) {
        char name[256];
        snprintf(name, sizeof name, "%.200s[%zu]", path, index);
        specs[index].given = true;
        if (!params_read(reader, CAMERA_PARAMS, json_array_get(value, index), name, &specs[index], error)) {
            return false;
        }
    }
    *(CameraList *)target = (CameraList){count, specs};
    return specs != NULL;
}

const ParamCustom CAMERAS_PARAM = {
    read_cameras,
    "{\"type\": \"array\", \"minItems\": 1, \"items\": {\"$ref\": \"#/components/schemas/Camera\"}}"};

size_t camera_stack_count(const CameraSpec *spec) {
    return max_u64(spec->pose.count, spec->intrinsics.count);
}

CameraSpec camera_of_stack(const CameraSpec *spec, size_t index) {
    CameraSpec one = *spec;
    if (spec->pose.count > 0) {
        one.pose = (CameraPose){.given = true, .to_world = spec->pose.stack[index]};
    }
    if (spec->intrinsics.count > 0) {
        one.intrinsics = spec->intrinsics.stack[index];
    }
    return one;
}

typedef struct Choice {
    const char *name;
    bool given;
} Choice;

// `first` rules out each of the others.
static bool check_excludes(Choice first, const Choice *others, size_t count, Error *error) {
    for (size_t other = 0; other < count && first.given; other++) {
        if (others[other].given) {
            return FAIL(error, ERROR_INVALID, "camera.%s cannot go with camera.%s; give one or the other",
                        first.name, others[other].name);
        }
    }
    return true;
}

static bool check_stand(const CameraSpec *spec, Error *error) {
    const Choice pose = {"pose", spec->pose.given}, eye = {"eye", !isnan(spec->eye.x)};
    const Choice orbit[] = {{"azimuth", !isnan(spec->azimuth)},
                            {"elevation", !isnan(spec->elevation)},
                            {"distance", !isnan(spec->distance)}};
    const Choice aim[] = {eye, {"target", !isnan(spec->target.x)}, {"up", !isnan(spec->up.x)}};
    if (!check_excludes(pose, aim, COUNT_OF(aim), error) ||
        !check_excludes(pose, orbit, COUNT_OF(orbit), error) ||
        !check_excludes(eye, orbit, COUNT_OF(orbit), error)) {
        return false;
    }
    if (!isnan(spec->up.x) && dvec3_largest(spec->up) == 0) {
        return FAIL(error, ERROR_INVALID, "camera.up must not be zero");
    }
    // Without a target, the rest depends on the geometry.
    return isnan(spec->target.x) || camera_check_shot(&(Shot){.spec = *spec}, error);
}

static bool check_lens(const CameraSpec *spec, Error *error) {
    const bool orthographic = spec->projection == PROJECTION_ORTHOGRAPHIC;
    const Choice lenses[] = {{"fov", !isnan(spec->fov)},
                             {"focal_length", !isnan(spec->focal_length)},
                             {"height", !isnan(spec->height)},
                             {"intrinsics", spec->intrinsics.given}};
    for (size_t lens = 1; lens < COUNT_OF(lenses); lens++) {
        if (!check_excludes(lenses[lens], lenses, lens, error)) {
            return false;
        }
    }
    if (!check_excludes((Choice){"projection \"orthographic\"", orthographic}, lenses, 2, error)) {
        return false;
    }
    if (!isnan(spec->height) && !orthographic) {
        return FAIL(error, ERROR_INVALID, "camera.height needs camera.projection \"orthographic\"");
    }
    if (orthographic && distortion_of(spec->distortion).fold > 0) {
        return FAIL(error, ERROR_INVALID,
                    "camera.distortion cannot go with camera.projection \"orthographic\"");
    }
    if (!isnan(spec->film[0]) && isnan(spec->focal_length)) {
        return FAIL(error, ERROR_INVALID, "camera.film needs camera.focal_length");
    }
    if (spec->intrinsics.given && (isnan(spec->intrinsics.fx) || isnan(spec->intrinsics.fy))) {
        return FAIL(error, ERROR_INVALID, "camera.intrinsics needs both fx and fy");
    }
    return true;
}

bool camera_check(const CameraSpec *spec, Error *error) {
    if (spec->given && camera_stack_count(spec) > 0) {
        return FAIL(error, ERROR_INVALID,
                    "camera.%s must be one matrix here; only render's camera takes a stack",
                    spec->pose.count > 0 ? "pose" : "intrinsics");
    }
    return !spec->given || (check_stand(spec, error) && check_lens(spec, error));
}
