#include "kernels/geometry/camera.h"
#include "tests/unit/support/shapes.h"

enum { POINT_COUNT = 40, SHOT_COUNT = 300 };

typedef struct Subject {
    Shot shot;
    DVec3 points[POINT_COUNT];
    Reach reach;
} Subject;

static void measure(Subject *subject) {
    ReachProbe probe;
    assert_true(camera_probe(&subject->shot, &probe));
    subject->reach = reach_of_nothing();
    for (int point = 0; point < POINT_COUNT; point++) {
        reach_include(&subject->reach, &probe, subject->points[point]);
    }
}

// A cloud of any size, place and proportions, in a picture of any shape, through any lens.
static Subject random_subject(uint64_t seed, bool turning) {
    Subject subject = {.shot = {.spec = camera_default_spec(),
                                .width = 16U << random_bits(seed, 0) % 8,
                                .height = 16U << random_bits(seed, 1) % 8,
                                .bounds = dbox_empty(),
                                .up = (UpAxis)(random_bits(seed, 2) % 3),
                                .turning = turning}};
    CameraSpec *spec = &subject.shot.spec;
    spec->projection = seed % 3 == 0 ? PROJECTION_ORTHOGRAPHIC : PROJECTION_PERSPECTIVE;
    spec->fov = seed % 3 == 1 ? 5 + 55 * random_unit(seed, 3) : NAN;
    spec->elevation = seed % 2 ? 180 * random_unit(seed, 4) - 90 : NAN;
    const double size = pow(10, 20 * random_unit(seed, 5) - 10);
    const DVec3 centre = dvec3_scale(vec3_widen(random_vec3(seed, 2)), 1000 * size);
    const Vec3 stretch = random_vec3(seed, 3);
    for (int point = 0; point < POINT_COUNT; point++) {
        const Vec3 unit = random_vec3(seed, 4 + point);
        const DVec3 offset = dvec3(unit.x * stretch.x, unit.y * stretch.y, unit.z * stretch.z);
        subject.points[point] = dvec3_add_scaled(centre, offset, size);
        subject.shot.bounds = dbox_with_point(subject.shot.bounds, subject.points[point]);
    }
    measure(&subject);
    return subject;
}

// The greatest share of the way from the picture's middle to its border at which a point is seen.
static double span(const Subject *subject, const Camera *camera) {
    double most = 0;
    for (int point = 0; point < POINT_COUNT; point++) {
        const DVec3 offset = dvec3_sub(subject->points[point], camera->eye);
        const double depth = dvec3_dot(offset, camera->forward), spread = camera->orthographic ? 1 : depth;
        assert_true(depth > 0);
        const double x = camera->fx * dvec3_dot(offset, camera->right) / spread;
        const double y = camera->fy * dvec3_dot(offset, camera->down) / spread;
        most = fmax(most, 2 * fmax(fabs(x) / subject->shot.width, fabs(y) / subject->shot.height));
    }
    return most;
}

static void the_default_view_fills_the_picture(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SHOT_COUNT; seed++) {
        const Subject subject = random_subject(seed, false);
        const Camera camera = camera_resolve(&subject.shot, &subject.reach, 0);
        // Or else the eye has come as near as it may.
        const double size = dvec3_length(dvec3_sub(subject.shot.bounds.max, subject.shot.bounds.min));
        const double distance =
            dvec3_dot(dvec3_sub(dbox_centre(subject.shot.bounds), camera.eye), camera.forward);
        const bool close = distance - subject.reach.sides[REACH_NEAR] < 0.011 * size;
        assert_in_range(lround(1e6 * span(&subject, &camera)), close ? 0 : 920000, 920000);
    }
}

static void a_turntable_fits_all_the_way_round_and_no_further(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SHOT_COUNT; seed++) {
        const Subject subject = random_subject(seed, true);
        double most = 0;
        for (int turn = 0; turn < 360; turn++) {
            const Camera camera = camera_resolve(&subject.shot, &subject.reach, turn);
            most = fmax(most, span(&subject, &camera));
        }
        assert_in_range(lround(1000 * most), 915, 920);
    }
}

static void assert_direction(DVec3 found, double x, double y, double z) {
    assert_true(found.x == x && found.y == y && found.z == z);
}

static Camera orbit(UpAxis up, double azimuth, double elevation) {
    Shot shot = {.spec = camera_default_spec(), .width = 4, .height = 4, .up = up};
    shot.spec.azimuth = azimuth;
    shot.spec.elevation = elevation;
    shot.spec.distance = 2;
    return camera_resolve(&shot, NULL, 0);
}

static void quarter_turns_are_exact_and_anticlockwise(void **state) {
    (void)state;
    assert_direction(orbit(UP_Z, 0, 0).eye, 0, -2, 0);
    assert_direction(orbit(UP_Z, 90, 0).eye, 2, 0, 0);
    assert_direction(orbit(UP_Z, 90, 0).down, 0, 0, -1);
    assert_direction(orbit(UP_Y, 0, 0).eye, 0, 0, 2);
    assert_direction(orbit(UP_Y, 90, 0).eye, 2, 0, 0);
    assert_direction(orbit(UP_Y, -720, 0).right, 1, 0, 0);

    const Camera plan = orbit(UP_Z, 0, 90);
    assert_direction(plan.eye, 0, 0, 2);
    assert_direction(plan.right, 1, 0, 0);
    assert_direction(plan.down, 0, -1, 0);
}

static void a_far_eye_has_its_rays_start_near_the_geometry(void **state) {
    (void)state;
    Shot shot = {.spec = camera_default_spec(), .width = 101, .height = 101, .up = UP_Z};
    shot.spec.distance = 1e5;
    shot.spec.fov = 0.001;
    const Camera camera = camera_resolve(&shot, NULL, 0);
    const View view = camera_view_near(&camera, dvec3(0, 0, 0), 1);
    const ViewRay ray = view_ray(&view, 80, 50);
    const DVec3 reached = vec3_widen(vec3_add_scaled(ray.origin, ray.direction, 2));
    const DVec3 expected = dvec3_scale(camera.right, 30 * 1e5 / camera.fx);
    assert_true(dvec3_length(dvec3_sub(reached, expected)) < 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_view_fills_the_picture),
        cmocka_unit_test(a_turntable_fits_all_the_way_round_and_no_further),
        cmocka_unit_test(quarter_turns_are_exact_and_anticlockwise),
        cmocka_unit_test(a_far_eye_has_its_rays_start_near_the_geometry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
