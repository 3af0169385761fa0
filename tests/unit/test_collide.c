#include "kernels/collide/collide.h"
#include "tests/unit/support/shapes.h"

static double random_integer(uint64_t *counter, uint64_t below) {
    return (double)(random_bits(1, (*counter)++) % below);
}

static DVec3 lattice_point(uint64_t *counter, uint64_t below) {
    const double x = random_integer(counter, below), y = random_integer(counter, below);
    return dvec3(x, y, random_integer(counter, below));
}

// Integers of 40 bits, whose products float64 must round and __int128 holds.
static void signs_are_exact_a_step_away_from_zero(void **state) {
    (void)state;
    uint64_t counter = 0;
    int zeros = 0;
    for (int trial = 0; trial < 20000; trial++) {
        const DVec3 a = lattice_point(&counter, 1ULL << 40), u = lattice_point(&counter, 1ULL << 38);
        const DVec3 v = dvec3_add(u, lattice_point(&counter, trial % 2 ? 1ULL << 38 : 3));
        const DVec3 w = dvec3_add(dvec3_add(u, v), lattice_point(&counter, 2));
        __int128 volume = 0;
        const DVec3 b = dvec3_add(a, u), c = dvec3_add(a, v);
        for (int axis = 0; axis < 3; axis++) {
            const int across = (axis + 1) % 3, up = (axis + 2) % 3;
            const __int128 area = (__int128)dvec3_axis(u, across) * (__int128)dvec3_axis(v, up) -
                                  (__int128)dvec3_axis(u, up) * (__int128)dvec3_axis(v, across);
            assert_int_equal(turn_sign(a, b, c, axis), (area > 0) - (area < 0));
            assert_int_equal(turn_sign(a, b, dvec3_add(b, u), axis), 0);
            volume += area * (__int128)dvec3_axis(w, axis);
        }
        assert_int_equal(side_sign(a, b, c, dvec3_add(a, w)), (volume > 0) - (volume < 0));
        zeros += volume == 0;
    }
    assert_true(zeros > 1000);
}

// Points a few roundings off the line x = y, where plain float64 gets many signs wrong.
static void turns_are_exact_near_a_line(void **state) {
    (void)state;
    for (int x = 0; x < 64; x++) {
        for (int y = 0; y < 64; y++) {
            const DVec3 point = dvec3(0.5 + x * 0x1p-53, 0.5 + y * 0x1p-53, 0);
            assert_int_equal(turn_sign(point, dvec3(12, 12, 0), dvec3(24, 24, 0), 2), (y > x) - (y < x));
        }
    }
}

static double distance_to(DVec3 point, WorldTriangle triangle) {
    const WorldTriangle both[2] = {{{point, point, point}}, triangle};
    return sqrt(triangles_approach(both).distance_squared);
}

// On a small lattice, triangles are often coplanar, touching or collapsed, and those that miss do so by far.
// The two tests share no arithmetic. An exact shear with 50-bit results then hides all that from the filters.
static void triangles_meet_just_when_their_distance_is_zero(void **state) {
    (void)state;
    const Transform shear = {
        {{0x1p47 + 3, 77777777777777, 5}, {11, 0x1p46 + 7, 33333333333333}, {999999999999, 13, 0x1p45 + 1}},
        {12345, 0, -0x1p49}};
    uint64_t counter = 0;
    int met = 0;
    for (int trial = 0; trial < 100000; trial++) {
        WorldTriangle both[2], sheared[2];
        for (int corner = 0; corner < 6; corner++) {
            DVec3 point = lattice_point(&counter, 2 + trial % 4);
            point.z = trial % 3 ? point.z : 0;
            both[corner / 3].corners[corner % 3] = point;
            sheared[corner / 3].corners[corner % 3] = transform_point(&shear, point);
        }
        const Approach approach = triangles_approach(both);
        const double distance = sqrt(approach.distance_squared);
        assert_int_equal(triangles_meet(both), distance < 1e-12);
        assert_int_equal(triangles_meet(sheared), distance < 1e-12);
        assert_true(fabs(distance_to(approach.midpoint, both[0]) - distance / 2) < 1e-12);
        assert_true(fabs(distance_to(approach.midpoint, both[1]) - distance / 2) < 1e-12);
        met += distance < 1e-12;
    }
    assert_in_range(met, 30000, 90000);
}

typedef struct Scene {
    const Mesh *mesh;
    const Instance *instances;
    uint32_t count;
    double clearance;
} Scene;

typedef struct Found {
    ContactSearch search;
    uint32_t count;
    Pair *instances, *triangles;
    DVec3 *points;
} Found;

static bool find(Fixture *fixture, Scene scene, const Limits *limits, Found *found) {
    Stream *stream = fixture->stream;
    const Geometry geometry = {
        .mesh_count = 1, .meshes = &scene.mesh, .instance_count = scene.count, .instances = scene.instances};
    const TopLevel top_level = shape_top_level(fixture, scene.mesh, TREE_WHOLE, scene.instances, scene.count);
    ContactSearch *search = &found->search;
    bool ok = contact_search_prepare(search, &geometry,
                                     (ContactQuery){.clearance = scene.clearance, .wants_points = true},
                                     &fixture->pool, &fixture->error);
    contact_search_start(search, stream, shape_arena(fixture), &top_level, NULL, limits);
    while (ok && !search->is_done) {
        ok = contact_search_advance(search, stream, &fixture->error);
    }
    const Contacts contacts = ok ? search->contacts : (Contacts){0};
    found->count = contacts.count;
    found->instances = fixture_alloc(fixture, contacts.count, sizeof(Pair));
    found->triangles = fixture_alloc(fixture, contacts.count, sizeof(Pair));
    found->points = fixture_alloc(fixture, contacts.count, sizeof(DVec3));
    DOWNLOAD(stream, found->instances, contacts.instances, contacts.count);
    DOWNLOAD(stream, found->triangles, contacts.triangles, contacts.count);
    DOWNLOAD(stream, found->points, contacts.points, contacts.count);
    return stream_finish(stream, &fixture->error) && ok;
}

static WorldTriangle world_triangle(Scene scene, uint32_t instance, uint32_t triangle) {
    WorldTriangle placed;
    for (int corner = 0; corner < 3; corner++) {
        const DVec3 vertex = mesh_world_position(scene.mesh, scene.mesh->triangles[triangle].corners[corner]);
        placed.corners[corner] = transform_point(&scene.instances[instance].transform, vertex);
    }
    return placed;
}

// The lowest two triangles that collide, if any.
static bool first_contact(Scene scene, Pair instances, Pair *triangles, WorldTriangle both[2]) {
    const int32_t count = (int32_t)scene.mesh->triangle_count;
    for (triangles->first = 0; triangles->first < count; triangles->first++) {
        both[0] = world_triangle(scene, instances.first, triangles->first);
        for (triangles->second = 0; triangles->second < count; triangles->second++) {
            both[1] = world_triangle(scene, instances.second, triangles->second);
            if (triangles_collide(both, scene.clearance)) {
                return true;
            }
        }
    }
    return false;
}

// Returns how many pairs collide.
static uint32_t check_against_brute_force(Fixture *fixture, Scene scene) {
    Found found;
    ASSERT_OK(fixture, find(fixture, scene, &DEFAULT_LIMITS, &found));
    uint32_t row = 0;
    for (Pair pair = {0}; pair.first < (int32_t)scene.count; pair.first++) {
        for (pair.second = pair.first + 1; pair.second < (int32_t)scene.count; pair.second++) {
            Pair triangles;
            WorldTriangle both[2];
            if (first_contact(scene, pair, &triangles, both)) {
                assert_true(row < found.count);
                assert_memory_equal(&found.instances[row], &pair, sizeof pair);
                assert_memory_equal(&found.triangles[row], &triangles, sizeof triangles);
                assert_true(distance_to(found.points[row], both[0]) <= scene.clearance / 2 + 1e-8);
                assert_true(distance_to(found.points[row], both[1]) <= scene.clearance / 2 + 1e-8);
                row++;
            }
        }
    }
    assert_int_equal(found.count, row);
    return row;
}

static void scattered_instances_match_a_brute_force(void **state) {
    const Mesh *meshes[] = {shape_ball(*state, 7, 1, 0.3F), shape_confetti(*state, 150, 0.3F, 4)};
    for (size_t at = 0; at < COUNT_OF(meshes); at++) {
        Instance *instances = shape_scatter(*state, 16, 1);
        Scene scene = {meshes[at], instances, 16, 0};
        const uint32_t meeting = check_against_brute_force(*state, scene);
        assert_true(meeting > 5);
        for (uint32_t instance = 0; instance < scene.count; instance++) {
            Transform *transform = &instances[instance].transform;
            transform->offset = dvec3_add(transform->offset, dvec3(500000, 4000000, 300));
        }
        assert_int_equal(check_against_brute_force(*state, scene), meeting);
        scene.clearance = 0.2;
        assert_true(check_against_brute_force(*state, scene) > meeting);
    }
}

static void fewer_than_two_instances_have_no_pair(void **state) {
    assert_int_equal(check_against_brute_force(
                         *state, (Scene){shape_ball(*state, 4, 1, 0), shape_scatter(*state, 1, 1), 1, 0}),
                     0);
}

static Scene two_balls(Fixture *fixture, double scale, double shift, double clearance) {
    Instance *instances = fixture_alloc(fixture, 2, sizeof *instances);
    instances[0].transform = transform_identity();
    instances[1].transform = (Transform){{{scale, 0, 0}, {0, scale, 0}, {0, 0, scale}}, {shift, 0, 0}};
    return (Scene){shape_ball(fixture, 100, 1, 0), instances, 2, clearance};
}

static void work_stays_near_linear_in_the_triangles(void **state) {
    Fixture *fixture = *state;
    const struct {
        Scene scene;
        uint32_t pairs;
    } cases[] = {
        {two_balls(fixture, 1, 0, 0), 1},    // the same surface twice
        {two_balls(fixture, 0.99, 0, 0), 0}, // one just inside the other
        {two_balls(fixture, 1, 2.5, 1), 1},  // a clearance that takes in much of both
        {two_balls(fixture, 1, 2.5, 100), 1},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        Found found;
        ASSERT_OK(fixture, find(fixture, cases[at].scene, &DEFAULT_LIMITS, &found));
        assert_int_equal(found.count, cases[at].pairs);
        assert_in_range(found.search.steps, 1, 60 * found.search.triangle_count);
    }
}

// Two stacks of one slanted triangle, whose boxes all overlap.
static void coincident_triangles_end_in_an_answer_or_a_refusal(void **state) {
    Fixture *fixture = *state;
    enum { COUNT = 20000 };
    Vec3 *corners = fixture_alloc(fixture, 3 * COUNT, sizeof *corners);
    for (int corner = 0; corner < 3 * COUNT; corner++) {
        corners[corner] = vec3(corner % 3 == 0, corner % 3 == 1, corner % 3 == 2);
    }
    Instance instances[2] = {{.transform = transform_identity()}, {.transform = transform_identity()}};
    const Scene scene = {shape_soup(fixture, corners, COUNT), instances, 2, 0};
    Found found;
    ASSERT_OK(fixture, find(fixture, scene, &DEFAULT_LIMITS, &found));
    assert_int_equal(found.count, 1);
    assert_memory_equal(found.triangles, &(Pair){0}, sizeof(Pair));
    instances[1].transform.offset.x = 0.01;
    ASSERT_FAILS(fixture, find(fixture, scene, &(Limits){.max_pairs = 1, .max_work = 1000}, &found),
                 ERROR_WORK_LIMIT, "max-work");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signs_are_exact_a_step_away_from_zero),
        cmocka_unit_test(turns_are_exact_near_a_line),
        cmocka_unit_test(triangles_meet_just_when_their_distance_is_zero),
        UNIT_TEST(scattered_instances_match_a_brute_force),
        UNIT_TEST(fewer_than_two_instances_have_no_pair),
        UNIT_TEST(work_stays_near_linear_in_the_triangles),
        UNIT_TEST(coincident_triangles_end_in_an_answer_or_a_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
