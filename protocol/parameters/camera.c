#include "protocol/parameters/camera.h"

// Rays are float32, and squares of lengths must stay finite in float64.
#define FARTHEST 1e30
#define ANYWHERE .range = {-FARTHEST, FARTHEST}
#define A_LENGTH .range = {1 / FARTHEST, FARTHEST}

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

static bool read_pose(const ParamReader *reader, json_t *value, const char *path, void *target,
                      Error *error) {
    static const Param MATRIX = {
        .type = PARAM_ARRAY, .size = sizeof(Array), .shape = "4,4|3,4|16|12", .element = AS_FLOAT64};
    Array array = {0};
    if (!param_read(reader, &MATRIX, value, path, &array, error)) {
        return false;
    }
    const double *m = array.data;
    if (array_count(&array) == 16 && (m[12] != 0 || m[13] != 0 || m[14] != 0 || fabs(m[15] - 1) > 1e-6)) {
        return FAIL(error, ERROR_INVALID, "%s: the last row must be 0, 0, 0, 1; is the matrix transposed?",
                    path);
    }
    const Transform pose = {.rows = {{m[0], m[1], m[2]}, {m[4], m[5], m[6]}, {m[8], m[9], m[10]}},
                            .offset = {m[3], m[7], m[11]}};
    if (!is_rotation(&pose)) {
        return FAIL(error, ERROR_INVALID,
                    "%s must be a rotation and a translation, with no scale or mirroring", path);
    }
    if (dvec3_largest(pose.offset) > FARTHEST) {
        return FAIL(error, ERROR_INVALID, "%s: the translation must be within %g", path, FARTHEST);
    }
    *(CameraPose *)target = (CameraPose){.given = true, .to_world = pose};
    return true;
}

static const ParamCustom POSE = {
    read_pose,
    "{\"type\": \"array\", \"minItems\": 3, \"maxItems\": 4, \"items\": "
    "{\"type\": \"array\", \"minItems\": 4, \"maxItems\": 4, \"items\": {\"type\": \"number\"}}}",
};

static const Param INTRINSICS_PARAMS[] = {
    {PARAM(Intrinsics, fx, NUMBER), A_LENGTH,
     .help = "The focal length across, in pixels. It must be given."},
    {PARAM(Intrinsics, fy, NUMBER), A_LENGTH, .help = "The focal length down, in pixels. It must be given."},
    {PARAM(Intrinsics, cx, NUMBER), .range = {-1e7, 1e7},
     .help = "The column of the view axis. By default the middle, (width - 1) / 2."},
    {PARAM(Intrinsics, cy, NUMBER), .range = {-1e7, 1e7},
     .help = "The row of the view axis. By default the middle, (height - 1) / 2."},
    {0},
};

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
     .help = "Camera to world, 4 x 4, with OpenCV's axes: x right, y down, z forward."},
    {PARAM(CameraSpec, projection, CHOICE), .choices = PROJECTIONS, .fallback = "\"perspective\"",
     .help = "Whether rays spread from the eye or run parallel."},
    {PARAM(CameraSpec, fov, NUMBER), .range = {0.001, 179},
     .help = "The vertical field of view in degrees; 40 by default."},
    {PARAM(CameraSpec, focal_length, NUMBER), .range = {1e-6, 1e9}, .help = "In the units of `film`."},
    {PARAM(CameraSpec, film, NUMBERS), .range = {1e-6, 1e9},
     .help = "Its width and height; 36 x 24 by default. The picture is the largest crop of it that has the "
             "picture's shape."},
    {PARAM(CameraSpec, intrinsics, OBJECT), .members = INTRINSICS_PARAMS,
     .help = "A calibrated lens. The first pixel's centre is (0, 0). When orthographic, fx and fy are pixels "
             "to a unit of length."},
    {PARAM(CameraSpec, height, NUMBER), A_LENGTH,
     .help = "The length that an orthographic picture spans from top to bottom. By default all fits."},
    {PARAM(CameraSpec, aperture, NUMBER), .range = {0, FARTHEST},
     .help = "The diameter of the lens, in the geometry's units, which blurs what is out of focus. By "
             "default 0."},
    {PARAM(CameraSpec, focus, NUMBER), A_LENGTH,
     .help = "The depth that is sharp, along the view axis. By default that of the target."},
    {0},
};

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
    if (!isnan(spec->film[0]) && isnan(spec->focal_length)) {
        return FAIL(error, ERROR_INVALID, "camera.film needs camera.focal_length");
    }
    if (spec->intrinsics.given && (isnan(spec->intrinsics.fx) || isnan(spec->intrinsics.fy))) {
        return FAIL(error, ERROR_INVALID, "camera.intrinsics needs both fx and fy");
    }
    return true;
}

bool camera_check(const CameraSpec *spec, Error *error) {
    return !spec->given || (check_stand(spec, error) && check_lens(spec, error));
}
