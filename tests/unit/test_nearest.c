// Nearest points and signs, against a float64 brute force and against Embree.
#include "kernels/rays/nearest.h"
#include "kernels/rays/rows.h"
#include "tests/peers/embree_peer.h"
#include "tests/unit/support/shapes.h"

typedef struct Found {
    float *distance;
    DVec3 *point;
    uint32_t *triangle, *instance;
} Found;

static Found find(Fixture *fixture, TopLevel top_level, const DVec3 *points, uint32_t count, bool is_signed) {
    Stream *stream = fixture->stream;
    Seeking seeking = {
        .top_level = top_level,
        .meter = stream_work_meter(stream, UINT64_MAX),
        .points = rows_of(stream, &(DeviceArray){.host = {DTYPE_FLOAT64, 2, {count, 3}, .data = points}}, 0,
                          count)};
    SCRATCH_NEW(stream, seeking.distance, count);
    SCRATCH_NEW(stream, seeking.point, count);
    SCRATCH_NEW(stream, seeking.triangle, count);
    SCRATCH_NEW(stream, seeking.instance, count);
    nearest_find(stream, seeking, count, is_signed);
    Found found;
    FETCH(fixture, found.distance, seeking.distance, count);
    FETCH(fixture, found.point, seeking.point, count);
    FETCH(fixture, found.triangle, seeking.triangle, count);
    FETCH(fixture, found.instance, seeking.instance, count);
    ASSERT_OK(fixture, stream_finish(stream, &fixture->error));
    return found;
}

static DVec3 *random_points(Fixture *fixture, uint32_t count, double spread) {
    DVec3 *points = fixture_alloc(fixture, count, sizeof *points);
    for (uint32_t point = 0; point < count; point++) {
        points[point] = dvec3_scale(vec3_widen(random_vec3(61, point)), spread);
    }
    return points;
}

// The least over the three edges, and over the plane's foot if the normal equations put it inside.
static double distance_to(const DVec3 corners[3], DVec3 point) {
    double least = INFINITY;
    for (int edge = 0; edge < 3; edge++) {
        const DVec3 along = dvec3_sub(corners[(edge + 1) % 3], corners[edge]),
                    out = dvec3_sub(point, corners[edge]);
        const double share = clamp_f64(dvec3_dot(out, along) / dvec3_dot(along, along), 0, 1);
        least = min_f64(dvec3_length(dvec3_add_scaled(out, along, -share)), least);
    }
    const DVec3 e = dvec3_sub(corners[1], corners[0]), f = dvec3_sub(corners[2], corners[0]),
                w = dvec3_sub(point, corners[0]);
    const double ee = dvec3_dot(e, e), ef = dvec3_dot(e, f), ff = dvec3_dot(f, f),
                 determinant = ee * ff - ef * ef;
    const double u = (ff * dvec3_dot(e, w) - ef * dvec3_dot(f, w)) / determinant,
                 v = (ee * dvec3_dot(f, w) - ef * dvec3_dot(e, w)) / determinant;
    const bool inside = u >= 0 && v >= 0 && u + v <= 1;
    return inside ? min_f64(dvec3_length(dvec3_add_scaled(dvec3_add_scaled(w, e, -u), f, -v)), least) : least;
}

static void hold_to_brute_force(Fixture *fixture, const Mesh *mesh, const Instance *instances,
                                uint32_t instance_count, uint32_t count, double spread) {
    const DVec3 *points = random_points(fixture, count, spread);
    const TopLevel top_level = shape_top_level(fixture, mesh, TREE_WHOLE, instances, instance_count);
    const Found found = find(fixture, top_level, points, count, false);
    const double tolerance = 1e-12 * (spread + top_level_reach(&top_level));
    for (uint32_t point = 0; point < count; point++) {
        DVec3 corners[3];
        shape_corners(mesh, &instances[found.instance[point]], found.triangle[point], corners);
        const double distance = distance_to(corners, points[point]);
        assert_true(fabs(found.distance[point] - distance) <= 0x1p-24 * distance + tolerance);
        assert_true(distance_to(corners, found.point[point]) <= 1000 * tolerance);
        assert_true(fabs(dvec3_length(dvec3_sub(found.point[point], points[point])) - distance) <= tolerance);
        for (uint32_t item = 0; item < instance_count * mesh->triangle_count; item++) {
            shape_corners(mesh, &instances[item / mesh->triangle_count], item % mesh->triangle_count,
                          corners);
            assert_true(distance_to(corners, points[point]) >= distance - tolerance);
        }
    }
}

static void a_mesh_agrees_with_a_brute_force(void **state) {
    const Instance unmoved = {.transform = transform_identity()};
    const Mesh *confetti = shape_confetti(*state, 1500, 0.4F, 1);
    hold_to_brute_force(*state, confetti, &unmoved, 1, 400, 1.5);
    hold_to_brute_force(*state, confetti, &unmoved, 1, 100, 1e5);
    static const float SIZES[] = {1e-12F, 1, 1e20F};
    for (size_t at = 0; at < COUNT_OF(SIZES); at++) {
        hold_to_brute_force(*state, shape_ball(*state, 16, SIZES[at], 0.1F), &unmoved, 1, 100,
                            1.5 * SIZES[at]);
    }
}

static void distances_are_true_under_stretch_and_shear(void **state) {
    enum { INSTANCES = 12 };
    const Mesh *mesh = shape_confetti(*state, 300, 0.4F, 2);
    Instance *instances = shape_scatter(*state, INSTANCES, 1);
    hold_to_brute_force(*state, mesh, instances, INSTANCES, 150, 2);
    const Transform stretch = {.rows = {{30, 0, 0}, {0, 1, 0}, {0, 0, 0.02}}};
    for (uint32_t index = 0; index < INSTANCES; index++) {
        Transform *own = &instances[index].transform;
        *own = index % 2 ? transform_then(own, &stretch) : transform_then(&stretch, own);
        hold_to_brute_force(*state, mesh, &instances[index], 1, 60, 3);
    }
    hold_to_brute_force(*state, mesh, instances, INSTANCES, 150, 5);
}

// Near a ball's centre, float32 cannot tell hundreds of triangles apart. A slight shear loosens its brackets.
static void the_nearest_of_many_close_rivals_is_found(void **state) {
    const Mesh *ball = shape_ball(*state, 24, 1, 0);
    static const double SHEARS[] = {0, 1e-5, 0.3};
    for (size_t at = 0; at < COUNT_OF(SHEARS); at++) {
        const Instance sheared = {.transform = {.rows = {{1, SHEARS[at], 0}, {0, 1, 0}, {0, 0, 1}}}};
        hold_to_brute_force(*state, ball, &sheared, 1, 20, 1e-7);
        hold_to_brute_force(*state, ball, &sheared, 1, 60, 3);
    }
}

static void distances_agree_with_embree(void **state) {
    Fixture *fixture = *state;
    enum { POINTS = 6000 };
    const Mesh *mesh = shape_ball(fixture, 60, 1, 0.05F);
    const Found ours = find(fixture, shape_top_level(fixture, mesh, TREE_WHOLE, NULL, 1),
                            random_points(fixture, POINTS, 1), POINTS, false);
    Vec3 *points = fixture_alloc(fixture, POINTS, sizeof *points);
    for (uint32_t point = 0; point < POINTS; point++) {
        points[point] = random_vec3(61, point);
    }
    const Embree *embree = embree_build(mesh, 2, false, &fixture->pool, &fixture->error);
    ASSERT_OK(fixture, embree);
    float *distances = fixture_alloc(fixture, POINTS, sizeof *distances);
    embree_nearest(embree, points, POINTS, distances);
    for (uint32_t point = 0; point < POINTS; point++) {
        assert_true(fabsf(distances[point] - ours.distance[point]) < 1e-5F);
    }
}

// At a vertex, every triangle around it ties.
static void ties_go_to_the_lowest_triangle_under_any_tree(void **state) {
    const Mesh *mesh = shape_ball(*state, 20, 1, 0);
    const uint32_t count = mesh->vertex_count;
    DVec3 *points = fixture_alloc(*state, count, sizeof *points);
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        points[vertex] = dvec3_scale(vec3_widen(mesh->positions[vertex]), 1 + vertex % 2);
    }
    const Found usual = find(*state, shape_top_level(*state, mesh, TREE_WHOLE, NULL, 1), points, count, true),
                balanced =
                    find(*state, shape_top_level(*state, mesh, TREE_BALANCED, NULL, 1), points, count, true);
    assert_memory_equal(usual.triangle, balanced.triangle, count * sizeof(uint32_t));
    assert_memory_equal(usual.point, balanced.point, count * sizeof(DVec3));
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        uint32_t first = 0;
        while (vec3_largest(vec3_sub(mesh->positions[first], mesh->positions[vertex])) > 0) {
            first++;
        }
        assert_int_equal(usual.triangle[vertex], first / 3);
        assert_true(vertex % 2 || bits_of_f32(usual.distance[vertex]) == 0);
    }
}

// How many signs differ from those of true balls, among the points that are clear of their surfaces.
static uint32_t wrong_signs(Fixture *fixture, const Mesh *ball, const Instance *instances,
                            uint32_t instance_count, uint32_t count) {
    const DVec3 *points = random_points(fixture, count, 1.1);
    const Found found = find(fixture, shape_top_level(fixture, ball, TREE_WHOLE, instances, instance_count),
                             points, count, true);
    uint32_t wrong = 0, inside = 0;
    for (uint32_t point = 0; point < count; point++) {
        double radius = INFINITY;
        for (uint32_t instance = 0; instance < instance_count; instance++) {
            const Transform inverse = transform_inverse(&instances[instance].transform);
            radius = min_f64(dvec3_length(transform_point(&inverse, points[point])), radius);
        }
        inside += radius < 1;
        wrong += fabs(radius - 1) > 0.01 && (radius < 1) != (found.distance[point] < 0);
    }
    assert_in_range(inside, count / 10, count - count / 10);
    return wrong;
}

static void signs_ignore_winding_and_allow_solids_to_overlap(void **state) {
    Mesh *ball = shape_ball(*state, 24, 1, 0);
    for (uint32_t triangle = 0; triangle < ball->triangle_count; triangle += 3) {
        const uint32_t *corners = ball->triangles[triangle].corners;
        ball->triangles[triangle] = (Triangle){{corners[1], corners[0], corners[2]}};
    }
    assert_int_equal(wrong_signs(*state, ball, shape_scatter(*state, 20, 0.7), 20, 5000), 0);
}

static void small_holes_rarely_mislead_the_sign(void **state) {
    Mesh *ball = shape_ball(*state, 40, 1, 0);
    for (uint32_t triangle = 0; triangle < ball->triangle_count; triangle++) {
        if (random_unit(62, triangle) < 0.02F) {
            ball->triangles[triangle].corners[1] = ball->triangles[triangle].corners[0];
        }
    }
    assert_in_range(wrong_signs(*state, ball, &(Instance){.transform = transform_identity()}, 1, 10000), 0,
                    1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_mesh_agrees_with_a_brute_force),
        UNIT_TEST(distances_are_true_under_stretch_and_shear),
        UNIT_TEST(the_nearest_of_many_close_rivals_is_found),
        UNIT_TEST(distances_agree_with_embree),
        UNIT_TEST(ties_go_to_the_lowest_triangle_under_any_tree),
        UNIT_TEST(signs_ignore_winding_and_allow_solids_to_overlap),
        UNIT_TEST(small_holes_rarely_mislead_the_sign),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
