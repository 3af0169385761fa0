#include "kernels/geometry/camera.h"

static const double DEFAULT_AZIMUTH = 35, DEFAULT_ELEVATION = 24, FLAT_ELEVATION = 44, DEFAULT_FOV = 40;
static const double DEFAULT_FILM[2] = {36, 24};
// How much of the picture a fitted model spans.
static const double FILL = 0.92;

static bool is_given(double value) {
    return !isnan(value);
}

static double given_or(double value, double fallback) {
    return is_given(value) ? value : fallback;
}

CameraSpec camera_default_spec(void) {
    const DVec3 none = {NAN, NAN, NAN};
    return (CameraSpec){.eye = none,
                        .target = none,
                        .up = none,
                        .azimuth = NAN,
                        .elevation = NAN,
                        .distance = NAN,
                        .fov = NAN,
                        .focal_length = NAN,
                        .film = {NAN, NAN},
                        .height = NAN,
                        .aperture = NAN,
                        .focus = NAN};
}

// ---- What the spec leaves to the geometry.

static DVec3 pivot_of(const Shot *shot) {
    return is_given(shot->spec.target.x) ? shot->spec.target : dbox_centre(shot->bounds);
}

DVec3 shot_up(const Shot *shot) {
    return is_given(shot->spec.up.x) ? dvec3_unit(shot->spec.up)
                                     : dvec3(shot->up == UP_X, shot->up == UP_Y, shot->up == UP_Z);
}

static double default_azimuth(const CameraSpec *spec) {
    return DEFAULT_AZIMUTH + (spec->from_behind ? 180 : 0);
}

// The side that azimuth 0 looks from.
static DVec3 front_of(DVec3 up) {
    const DVec3 front = fabs(up.z) >= dvec3_largest(up) ? dvec3(0, -1, 0) : dvec3(0, 0, 1);
    return dvec3_unit(dvec3_add_scaled(front, up, -dvec3_dot(front, up)));
}

// A plate or a floor plan shows more from higher up. A camera that is not fitted keeps still as things move.
static double elevation_of(const Shot *shot) {
    if (is_given(shot->spec.elevation) || is_given(shot->spec.distance)) {
        return given_or(shot->spec.elevation, DEFAULT_ELEVATION);
    }
    const DVec3 up = shot_up(shot), extent = dvec3_unit(dvec3_sub(shot->bounds.max, shot->bounds.min));
    const double height = dvec3_dot(dvec3(fabs(up.x), fabs(up.y), fabs(up.z)), extent), tall = 0.35;
    return round(DEFAULT_ELEVATION + (FLAT_ELEVATION - DEFAULT_ELEVATION) * max_f64(1 - height / tall, 0));
}

static bool is_parallel(DVec3 a, DVec3 b) {
    return !(dvec3_length(dvec3_cross(dvec3_unit(a), dvec3_unit(b))) > 1e-9);
}

static bool is_orbit(const CameraSpec *spec) {
    return !spec->pose.given && !is_given(spec->eye.x);
}

// A fit for a given azimuth holds for all of them, so single pictures match a turntable's frames.
static bool fits_whole_turn(const Shot *shot) {
    return shot->turning || is_given(shot->spec.azimuth);
}

// Otherwise the camera is free to slide sideways until the model's outline is centred.
static bool looks_at_pivot(const Shot *shot) {
    const CameraSpec *spec = &shot->spec;
    return fits_whole_turn(shot) || !is_orbit(spec) || is_given(spec->target.x) || is_given(spec->distance);
}

bool camera_check_shot(const Shot *shot, Error *error) {
    const CameraSpec *spec = &shot->spec;
    if (!is_given(spec->eye.x)) {
        return true;
    }
    const DVec3 sight = dvec3_sub(pivot_of(shot), spec->eye);
    if (dvec3_largest(sight) == 0) {
        return FAIL(error, ERROR_INVALID, "camera.eye is at %s; they must differ",
                    is_given(spec->target.x)
                        ? "camera.target"
                        : "the centre of the geometry, which is the default camera.target");
    }
    if (is_given(spec->up.x) && is_parallel(spec->up, sight)) {
        return FAIL(error, ERROR_INVALID, "camera.up lies along the view; give a direction across it");
    }
    return true;
}

// ---- The lens, and the stand. An orbit's eye is at its pivot until it is fitted.

static void set_lens(Camera *camera, const Shot *shot) {
    const CameraSpec *spec = &shot->spec;
    camera->orthographic = spec->projection == PROJECTION_ORTHOGRAPHIC;
    camera->distortion = distortion_of(spec->distortion);
    camera->cx = (shot->width - 1.0) / 2;
    camera->cy = (shot->height - 1.0) / 2;
    if (spec->intrinsics.given) {
        camera->fx = spec->intrinsics.fx;
        camera->fy = spec->intrinsics.fy;
        camera->cx = given_or(spec->intrinsics.cx, camera->cx);
        camera->cy = given_or(spec->intrinsics.cy, camera->cy);
    } else if (camera->orthographic) {
        camera->fx = camera->fy = shot->height / spec->height;
    } else if (is_given(spec->focal_length)) {
        // Pixels stay square: the picture is the largest crop of the film that has its shape.
        const double *film = is_given(spec->film[0]) ? spec->film : DEFAULT_FILM;
        camera->fx = camera->fy = spec->focal_length * max_f64(shot->width / film[0], shot->height / film[1]);
    } else {
        const SinCos half = sincos_degrees(given_or(spec->fov, DEFAULT_FOV) / 2);
        camera->fx = camera->fy = shot->height * half.cos / (2 * half.sin);
    }
}

// Whether the lens puts some point at this place in the picture, as nearly as float32 can tell.
static bool lens_reaches(const Camera *camera, double x, double y) {
    const Vec2 place = {(float)((x - camera->cx) / camera->fx), (float)((y - camera->cy) / camera->fy)};
    const Vec2 found = distort(&camera->distortion, undistort(&camera->distortion, place)).place;
    return fabsf(found.x - place.x) + fabsf(found.y - place.y) <= 4e-6F * (fabsf(place.x) + fabsf(place.y));
}

// What a lens reaches before it folds has no holes, so it is enough to go round the picture's border.
bool camera_check_fold(const CameraSpec *spec, uint32_t width, uint32_t height, Error *error) {
    enum { STEPS = 16 };
    Camera camera;
    set_lens(&camera, &(Shot){.spec = *spec, .width = width, .height = height});
    for (int step = 0; distorts(&camera.distortion) && step < 4 * STEPS; step++) {
        const int side = step / STEPS;
        const double along = (double)(step % STEPS) / STEPS;
        const double x = width * (double[]){along, 1, 1 - along, 0}[side] - 0.5,
                     y = height * (double[]){0, along, 1, 1 - along}[side] - 0.5;
        if (!lens_reaches(&camera, x, y)) {
            return FAIL(error, ERROR_INVALID,
                        "camera.distortion folds over within the picture, so no ray reaches (%.1f, %.1f); "
                        "check that the intrinsics are for %u x %u, and that the order is k1, k2, p1, p2, k3",
                        x, y, width, height);
        }
    }
    return true;
}

static void stand_in_orbit(Camera *camera, const Shot *shot, double azimuth) {
    const DVec3 up = shot_up(shot), front = front_of(up);
    const SinCos around = sincos_degrees(azimuth);
    const SinCos above = sincos_degrees(elevation_of(shot));
    const DVec3 outward =
        dvec3_add_scaled(dvec3_scale(front, around.cos), dvec3_cross(up, front), around.sin);
    camera->eye = pivot_of(shot);
    camera->forward = dvec3_add_scaled(dvec3_scale(outward, -above.cos), up, -above.sin);
    camera->right = dvec3_cross(up, outward);
    camera->down = dvec3_cross(camera->forward, camera->right);
}

static void stand_at_eye(Camera *camera, const Shot *shot) {
    camera->eye = shot->spec.eye;
    camera->forward = dvec3_unit(dvec3_sub(pivot_of(shot), camera->eye));
    DVec3 up = shot_up(shot);
    if (is_parallel(up, camera->forward)) {
        // Straight down the geometry's own up axis: as an orbit at azimuth 0 would see it.
        up = dvec3_scale(front_of(up), dvec3_dot(up, camera->forward));
    }
    camera->right = dvec3_unit(dvec3_cross(camera->forward, up));
    camera->down = dvec3_cross(camera->forward, camera->right);
}

static void stand_in_pose(Camera *camera, const Transform *pose) {
    camera->eye = pose->offset;
    camera->right = dvec3_unit(transform_direction(pose, dvec3(1, 0, 0)));
    camera->down = dvec3_unit(transform_direction(pose, dvec3(0, 1, 0)));
    camera->forward = dvec3_unit(transform_direction(pose, dvec3(0, 0, 1)));
}

static void turn_about(Camera *camera, DVec3 pivot, DVec3 axis, double degrees) {
    const Transform turn = transform_rotation(axis, degrees);
    camera->eye = dvec3_add(pivot, transform_direction(&turn, dvec3_sub(camera->eye, pivot)));
    camera->right = transform_direction(&turn, camera->right);
    camera->down = transform_direction(&turn, camera->down);
    camera->forward = transform_direction(&turn, camera->forward);
}

// `turn` is an orbit's whole azimuth, and how far any other camera has moved round.
static Camera unfitted_camera(const Shot *shot, double turn) {
    Camera camera = {0};
    set_lens(&camera, shot);
    if (is_orbit(&shot->spec)) {
        stand_in_orbit(&camera, shot, turn);
        return camera;
    }
    if (shot->spec.pose.given) {
        stand_in_pose(&camera, &shot->spec.pose.to_world);
    } else {
        stand_at_eye(&camera, shot);
    }
    if (turn != 0) {
        turn_about(&camera, pivot_of(shot), shot_up(shot), turn);
    }
    return camera;
}

// ---- Fitting.

// How far each side of the view spreads for a unit of depth.
static void side_slopes(const Camera *camera, const Shot *shot, double slopes[REACH_COUNT]) {
    const double pixels[] = {camera->cx + 0.5, shot->width - 0.5 - camera->cx, camera->cy + 0.5,
                             shot->height - 0.5 - camera->cy};
    for (int side = REACH_LEFT; side <= REACH_BOTTOM; side++) {
        const double focal = side <= REACH_RIGHT ? camera->fx : camera->fy;
        slopes[side] = camera->orthographic ? 0 : FILL * max_f64(pixels[side], 0.5) / focal;
        slopes[REACH_PARALLEL + side] = 0;
    }
    slopes[REACH_NEAR] = 1;
}

bool camera_probe(const Shot *shot, ReachProbe *probe) {
    const CameraSpec *spec = &shot->spec;
    const bool orbit = is_orbit(spec), swept = fits_whole_turn(shot);
    const Camera camera = unfitted_camera(shot, orbit && !swept ? default_azimuth(spec) : 0);
    if (is_given(camera.fx) && (!orbit || is_given(spec->distance))) {
        return false;
    }
    double slopes[REACH_COUNT];
    side_slopes(&camera, shot, slopes);
    const DVec3 outwards[REACH_PARALLEL] = {dvec3_scale(camera.right, -1), camera.right,
                                            dvec3_scale(camera.down, -1), camera.down};
    *probe = (ReachProbe){.centre = pivot_of(shot), .axis = shot_up(shot)};
    for (int side = 0; side < REACH_COUNT; side++) {
        const DVec3 normal = dvec3_add_scaled(outwards[side % REACH_PARALLEL], camera.forward, -slopes[side]);
        probe->normals[side] = swept ? dvec3_scale(probe->axis, dvec3_dot(probe->axis, normal)) : normal;
        probe->swings[side] = swept ? dvec3_length(dvec3_cross(probe->axis, normal)) : 0;
    }
    return true;
}

// The least size at which two opposite sides, which spread by `slopes`, hold what reaches for them.
static double size_to_hold(const double reach[2], const double slopes[2], bool centred) {
    return centred ? max_f64(reach[0] / slopes[0], reach[1] / slopes[1])
                   : (reach[0] + reach[1]) / (slopes[0] + slopes[1]);
}

static double fitted_scale(const Camera *camera, const Shot *shot, const Reach *reach) {
    // A camera with a place of its own may have the pivot off its axis.
    const DVec3 pivot = dvec3_sub(pivot_of(shot), camera->eye);
    const double x = dvec3_dot(pivot, camera->right), y = dvec3_dot(pivot, camera->down);
    const double *sides = reach->sides;
    const double across[] = {sides[REACH_LEFT] - x, sides[REACH_RIGHT] + x};
    const double down[] = {sides[REACH_TOP] - y, sides[REACH_BOTTOM] + y};
    const double half_width = FILL * shot->width / 2, half_height = FILL * shot->height / 2;
    const bool centred = looks_at_pivot(shot);
    const double pixel = max_f64(size_to_hold(across, (double[]){half_width, half_width}, centred),
                                 size_to_hold(down, (double[]){half_height, half_height}, centred));
    return pixel > 0 ? 1 / pixel : shot->height;
}

// How far to move sideways for equal margins at two opposite sides. They are closed in until both touch; the
// reach at that slope is at most the blend of the two that were measured.
static double centring_slide(const double reach[2], const double parallel[2], const double slopes[2],
                             double distance) {
    const double width = parallel[0] + parallel[1];
    const double room = (slopes[0] + slopes[1]) * distance - (reach[0] + reach[1]);
    const double share = room > 0 ? max_f64(width, 0) / (max_f64(width, 0) + room) : 1;
    const double lean = reach[1] - reach[0] - (slopes[1] - slopes[0]) * distance;
    return (share * lean + (1 - share) * (parallel[1] - parallel[0])) / 2;
}

static void fit_orbit(Camera *camera, const Shot *shot, const Reach *reach) {
    const double *sides = reach->sides;
    const bool centred = looks_at_pivot(shot);
    const double size = dvec3_length(dvec3_sub(shot->bounds.max, shot->bounds.min));
    double slopes[REACH_COUNT];
    side_slopes(camera, shot, slopes);

    double distance = sides[REACH_NEAR] + (size > 0 ? size : 1) * (camera->orthographic ? 0.5 : 0.01);
    for (int side = REACH_LEFT; side <= REACH_TOP && !camera->orthographic; side += 2) {
        distance = max_f64(size_to_hold(&sides[side], &slopes[side], centred), distance);
    }
    camera->eye = dvec3_add_scaled(camera->eye, camera->forward, -distance);
    for (int side = REACH_LEFT; side <= REACH_TOP && !centred; side += 2) {
        const double slide =
            centring_slide(&sides[side], &sides[REACH_PARALLEL + side], &slopes[side], distance);
        camera->eye = dvec3_add_scaled(camera->eye, side == REACH_LEFT ? camera->right : camera->down, slide);
    }
}

Camera camera_resolve(const Shot *shot, const Reach *reach, double turn) {
    const CameraSpec *spec = &shot->spec;
    const bool orbit = is_orbit(spec);
    Camera camera =
        unfitted_camera(shot, orbit ? given_or(spec->azimuth, default_azimuth(spec)) + turn : turn);
    if (!is_given(camera.fx)) {
        camera.fx = camera.fy = fitted_scale(&camera, shot, reach);
    }
    if (orbit && is_given(spec->distance)) {
        camera.eye = dvec3_add_scaled(camera.eye, camera.forward, -spec->distance);
    } else if (orbit) {
        fit_orbit(&camera, shot, reach);
    }
    camera.aperture = given_or(spec->aperture, 0);
    camera.target_depth = dvec3_dot(dvec3_sub(pivot_of(shot), camera.eye), camera.forward);
    camera.focus = given_or(spec->focus, camera.target_depth);
    return camera;
}

View camera_view(const Camera *camera, DVec3 origin) {
    return (View){.eye = dvec3_narrow(dvec3_sub(camera->eye, origin)),
                  .forward = dvec3_narrow(camera->forward),
                  .across = dvec3_narrow(dvec3_scale(camera->right, 1 / camera->fx)),
                  .down = dvec3_narrow(dvec3_scale(camera->down, 1 / camera->fy)),
                  .pixel_size = (float)(1 / min_f64(camera->fx, camera->fy)),
                  .cx = (float)camera->cx,
                  .cy = (float)camera->cy,
                  .orthographic = camera->orthographic,
                  .distortion = camera->distortion,
                  .focal = {(float)camera->fx, (float)camera->fy}};
}

// The axes of a pose that was printed with few digits are not quite square, so they are inverted.
Projector camera_projector(const Camera *camera, DVec3 origin) {
    const DVec3 x = dvec3_cross(camera->down, camera->forward),
                y = dvec3_cross(camera->forward, camera->right), z = dvec3_cross(camera->right, camera->down);
    const double scale = 1 / dvec3_dot(camera->right, x);
    Transform to_camera = {.rows = {dvec3_scale(x, scale), dvec3_scale(y, scale), dvec3_scale(z, scale)}};
    to_camera.offset = transform_direction(&to_camera, dvec3_sub(origin, camera->eye));
    return (Projector){.to_camera = to_camera,
                       .focal = {(float)camera->fx, (float)camera->fy},
                       .centre = {(float)camera->cx, (float)camera->cy},
                       .orthographic = camera->orthographic,
                       .distortion = camera->distortion};
}

View camera_view_near(const Camera *camera, DVec3 origin, double radius) {
    const double depth = dvec3_dot(dvec3_sub(origin, camera->eye), camera->forward), far_in_radii = 32;
    const double start = depth > far_in_radii * radius ? depth - 2 * radius : 0;
    View view = camera_view(camera, dvec3_add_scaled(origin, camera->forward, -start));
    view.start = (float)start;
    return view;
}
