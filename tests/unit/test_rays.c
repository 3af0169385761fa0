// Every mode of intersect, against a float64 brute force, against Embree, and against itself under other
// trees.
#include <stdlib.h>

#include "kernels/rays/intersect.h"
#include "kernels/rays/rows.h"
#include "tests/peers/embree_peer.h"
#include "tests/unit/support/shapes.h"

// Of a hit's place, as a share of the largest coordinate. A ray that passes nearer than this to an edge may
// take either side of it.
static const double TOLERANCE = 1e-5;

typedef struct WorldRay {
    DVec3 origin, direction;
    double t_min, t_max;
} WorldRay;

typedef struct Hits {
    uint32_t count;
    float *t;
    uint32_t *ray, *triangle, *instance;
    Vec2 *uv;
    DVec3 *point;
} Hits;

// What all four modes give.
typedef struct Answers {
    Hits closest, all;
    uint32_t *counts;
    uint8_t *any;
} Answers;

static HitColumns new_columns(Stream *stream, uint32_t rows) {
    HitColumns columns = {0};
    SCRATCH_NEW(stream, columns.t, rows);
    SCRATCH_NEW(stream, columns.triangle, rows);
    SCRATCH_NEW(stream, columns.instance, rows);
    SCRATCH_NEW(stream, columns.uv, rows);
    SCRATCH_NEW(stream, columns.point, rows);
    return columns;
}

static Hits fetch_hits(Fixture *fixture, const HitColumns *columns, uint32_t rows) {
    Hits hits = {.count = rows};
    FETCH(fixture, hits.t, columns->t, rows);
    FETCH(fixture, hits.triangle, columns->triangle, rows);
    FETCH(fixture, hits.instance, columns->instance, rows);
    FETCH(fixture, hits.uv, columns->uv, rows);
    FETCH(fixture, hits.point, columns->point, rows);
    return hits;
}

static RayBatch batch_of(Fixture *fixture, const TopLevel *top_level, const WorldRay *rays, uint32_t count,
                         uint64_t work) {
    const Array array = {DTYPE_FLOAT64, 2, {count, RANGED_RAY_COLUMNS}, .data = rays};
    return (RayBatch){.top_level = *top_level,
                      .meter = stream_work_meter(fixture->stream, work),
                      .source = {.count = count,
                                 .list = rows_of(fixture->stream, &(DeviceArray){.host = array}, 0, count)}};
}

static void assert_modes_agree(const Answers *answers) {
    const Hits *closest = &answers->closest, *all = &answers->all;
    uint32_t row = 0;
    for (uint32_t ray = 0; ray < closest->count; ray++) {
        assert_int_equal(answers->any[ray], answers->counts[ray] > 0);
        assert_true(closest->t[ray] == (answers->any[ray] ? all->t[row] : INFINITY));
        assert_int_equal(closest->triangle[ray], answers->any[ray] ? all->triangle[row] : NO_HIT);
        assert_int_equal(closest->instance[ray], answers->any[ray] ? all->instance[row] : NO_HIT);
        for (uint32_t crossing = 0; crossing < answers->counts[ray]; crossing++, row++) {
            assert_int_equal(all->ray[row], ray);
            assert_true(crossing == 0 || all->t[row - 1] <= all->t[row]);
        }
    }
    assert_int_equal(row, all->count);
}

// Casts the rays in every mode, and holds the modes to each other.
static Answers cast(Fixture *fixture, TopLevel top_level, const WorldRay *rays, uint32_t count) {
    Stream *stream = fixture->stream;
    RayBatch batch = batch_of(fixture, &top_level, rays, count, UINT64_MAX);
    Answers answers;
    HitColumns columns = new_columns(stream, count);
    intersect_closest(stream, &batch, &columns);
    answers.closest = fetch_hits(fixture, &columns, count);

    Counting counting;
    SCRATCH_NEW(stream, counting.counts, count);
    SCRATCH_NEW(stream, counting.any, count);
    intersect_count(stream, &batch, counting.counts);
    intersect_any(stream, &batch, counting.any);
    FETCH(fixture, answers.counts, counting.counts, count);
    FETCH(fixture, answers.any, counting.any, count);

    CrossingPlan plan;
    ASSERT_OK(fixture, intersect_plan_all(stream, &batch, UINT32_MAX, &plan, &fixture->error));
    columns = new_columns(stream, plan.row_count);
    SCRATCH_NEW(stream, columns.ray, plan.row_count);
    ASSERT_OK(fixture, intersect_all(stream, &batch, &plan, &columns, &fixture->error));
    answers.all = fetch_hits(fixture, &columns, plan.row_count);
    FETCH(fixture, answers.all.ray, columns.ray, plan.row_count);
    ASSERT_OK(fixture, stream_finish(stream, &fixture->error));
    assert_modes_agree(&answers);
    return answers;
}

static TopLevel whole(Fixture *fixture, const Mesh *mesh) {
    return shape_top_level(fixture, mesh, TREE_WHOLE, NULL, 1);
}

// From within `spread` of zero, through the cube [-1, 1]^3. Some run along one or two axes' planes.
static WorldRay *random_rays(Fixture *fixture, uint32_t count, double spread) {
    WorldRay *rays = fixture_alloc(fixture, count, sizeof *rays);
    for (uint32_t ray = 0; ray < count; ray++) {
        const DVec3 through = vec3_widen(random_vec3(32, ray));
        DVec3 origin = dvec3_scale(vec3_widen(random_vec3(31, ray)), spread);
        origin.x = ray % 5 == 0 ? through.x : origin.x;
        origin.y = ray % 7 == 0 ? through.y + (ray % 2) * 1e-4 : origin.y;
        rays[ray] = (WorldRay){origin, dvec3_sub(through, origin), 0, INFINITY};
    }
    return rays;
}

typedef enum Verdict { MISSED, DOUBTFUL, CROSSED } Verdict;

// By the signed distances from the ray to the edges, as they are seen along it.
static Verdict judge(const WorldRay *ray, const DVec3 corners[3], double tolerance) {
    const DVec3 along = dvec3_unit(ray->direction);
    double least = INFINITY, most = -INFINITY, total = 0, depth = 0;
    for (int edge = 0; edge < 3; edge++) {
        const DVec3 from = dvec3_sub(corners[edge], ray->origin);
        const DVec3 side = dvec3_cross(dvec3_sub(corners[(edge + 1) % 3], corners[edge]), along);
        const double area = dvec3_dot(from, side), distance = area / dvec3_length(side);
        least = min_f64(distance, least);
        most = max_f64(distance, most);
        total += area;
        depth += area * dvec3_dot(dvec3_sub(corners[(edge + 2) % 3], ray->origin), along);
    }
    const double t = depth / total / dvec3_length(ray->direction),
                 slack = 100 * tolerance / dvec3_length(ray->direction);
    if ((least < -tolerance && most > tolerance) || t < ray->t_min - slack || t > ray->t_max + slack) {
        return MISSED;
    }
    return (least > tolerance || most < -tolerance) && t > ray->t_min + slack && t < ray->t_max - slack
               ? CROSSED
               : DOUBTFUL;
}

static void assert_hit_lies_right(const Hits *hits, uint32_t row, const WorldRay *ray, const DVec3 corners[3],
                                  double tolerance) {
    const DVec3 by_uv =
        dvec3_add_scaled(dvec3_add_scaled(corners[0], dvec3_sub(corners[1], corners[0]), hits->uv[row].x),
                         dvec3_sub(corners[2], corners[0]), hits->uv[row].y);
    const DVec3 by_t = dvec3_add_scaled(ray->origin, ray->direction, hits->t[row]);
    assert_true(dvec3_largest(dvec3_sub(by_uv, hits->point[row])) <= tolerance);
    assert_true(dvec3_largest(dvec3_sub(by_t, hits->point[row])) <=
                tolerance + 0x1p-23 * dvec3_largest(ray->origin));
}

static void hold_to_brute_force(Fixture *fixture, const Mesh *mesh, const Instance *instances,
                                uint32_t instance_count, const WorldRay *rays, uint32_t ray_count) {
    const TopLevel top_level = shape_top_level(fixture, mesh, TREE_WHOLE, instances, instance_count);
    const Answers answers = cast(fixture, top_level, rays, ray_count);
    const Hits *all = &answers.all;
    const double tolerance = TOLERANCE * top_level_reach(&top_level);
    uint32_t certain = 0;
    for (uint32_t item = 0; item < instance_count * mesh->triangle_count; item++) {
        const uint32_t instance = item / mesh->triangle_count, triangle = item % mesh->triangle_count;
        DVec3 corners[3];
        shape_corners(mesh, &instances[instance], triangle, corners);
        for (uint32_t ray = 0, row = 0; ray < ray_count; ray++) {
            uint32_t found = 0;
            for (; row < all->count && all->ray[row] == ray; row++) {
                if (all->instance[row] == instance && all->triangle[row] == triangle) {
                    assert_hit_lies_right(all, row, &rays[ray], corners, tolerance);
                    found++;
                }
            }
            const Verdict verdict = judge(&rays[ray], corners, tolerance);
            assert_in_range(found, verdict == CROSSED, verdict != MISSED);
            certain += verdict == CROSSED;
        }
    }
    assert_in_range(all->count, ray_count / 2, certain + certain / 20);
}

static void a_mesh_agrees_with_a_brute_force(void **state) {
    enum { RAYS = 1500 };
    WorldRay *rays = random_rays(*state, RAYS, 3);
    for (uint32_t ray = 0; ray < RAYS; ray += 3) {
        rays[ray].t_min = ray % 2 ? -INFINITY : random_unit(33, ray);
        rays[ray].t_max = 1 + random_unit(34, ray);
    }
    hold_to_brute_force(*state, shape_confetti(*state, 1500, 0.5F, 1),
                        &(Instance){.transform = transform_identity()}, 1, rays, RAYS);
}

static void a_scene_agrees_with_a_brute_force(void **state) {
    enum { RAYS = 600, INSTANCES = 40 };
    hold_to_brute_force(*state, shape_confetti(*state, 100, 1, 2), shape_scatter(*state, INSTANCES, 1),
                        INSTANCES, random_rays(*state, RAYS, 3), RAYS);
}

static void rays_from_far_away_keep_the_detail(void **state) {
    enum { RAYS = 600 };
    hold_to_brute_force(*state, shape_confetti(*state, 1000, 0.5F, 3),
                        &(Instance){.transform = transform_identity()}, 1, random_rays(*state, RAYS, 1e7),
                        RAYS);
}

static void a_reported_t_is_found_again_as_a_range(void **state) {
    enum { RAYS = 2000 };
    const TopLevel top_level = whole(*state, shape_ball(*state, 20, 1, 0.1F));
    for (int far = 0; far < 2; far++) {
        WorldRay *rays = random_rays(*state, RAYS, far ? 1e4 : 3);
        const Hits first = cast(*state, top_level, rays, RAYS).closest;
        for (uint32_t ray = 0; ray < RAYS; ray++) {
            rays[ray].t_min = rays[ray].t_max = first.t[ray];
        }
        const Hits again = cast(*state, top_level, rays, RAYS).closest;
        assert_memory_equal(again.t, first.t, RAYS * sizeof(float));
        assert_memory_equal(again.triangle, first.triangle, RAYS * sizeof(uint32_t));
    }
}

static void closest_hits_agree_with_embree(void **state) {
    Fixture *fixture = *state;
    enum { RAYS = 40000 };
    const Mesh *mesh = shape_ball(fixture, 100, 1, 0.02F);
    WorldRay *rays = random_rays(fixture, RAYS, 2);
    Vec3 *rows = fixture_alloc(fixture, RAYS, 2 * sizeof *rows);
    for (size_t ray = 0; ray < RAYS; ray++) {
        rays[ray].origin = vec3_widen(rows[2 * ray] = dvec3_narrow(rays[ray].origin));
        rays[ray].direction = vec3_widen(rows[2 * ray + 1] = dvec3_narrow(dvec3_unit(rays[ray].direction)));
    }
    const Hits ours = cast(fixture, whole(fixture, mesh), rays, RAYS).closest;
    const Embree *embree = embree_build(mesh, 2, true, &fixture->pool, &fixture->error);
    ASSERT_OK(fixture, embree);
    float *t = fixture_alloc(fixture, RAYS, sizeof *t);
    uint32_t *triangles = fixture_alloc(fixture, RAYS, sizeof *triangles), agreeing = 0;
    embree_cast(embree, (const float *)rows, RAYS, t, triangles);
    for (uint32_t ray = 0; ray < RAYS; ray++) {
        agreeing += triangles[ray] == ours.triangle[ray] &&
                    (t[ray] == ours.t[ray] || fabsf(t[ray] - ours.t[ray]) <= TOLERANCE);
    }
    assert_in_range(agreeing, RAYS - RAYS / 1000, RAYS);
}

// At each corner and the middle of each edge: from inside, from outside, and along the edge itself.
static void assert_watertight(Fixture *fixture, const Mesh *ball, const Instance *instances, uint32_t count,
                              double size) {
    enum { KINDS = 5 };
    const uint32_t ray_count = KINDS * 3 * ball->triangle_count;
    const Transform *transform = &instances[0].transform;
    WorldRay *rays = fixture_alloc(fixture, ray_count, sizeof *rays);
    for (uint32_t ray = 0; ray < ray_count; ray++) {
        const uint32_t kind = ray % KINDS, corner = ray / KINDS % 3, triangle = ray / KINDS / 3;
        DVec3 corners[3];
        shape_corners(ball, instances, triangle, corners);
        const DVec3 a = corners[corner], b = corners[(corner + 1) % 3];
        const DVec3 aim = kind % 2 ? dvec3_scale(dvec3_add(a, b), 0.5) : a;
        const DVec3 way = kind == 4 && dvec3_largest(dvec3_sub(b, a)) > 0 ? dvec3_sub(b, a)
                                                                          : vec3_widen(random_vec3(41, ray));
        const DVec3 origin = kind < 2
                                 ? transform_point(transform, dvec3_scale(way, 0.3 * size * (triangle % 2)))
                                 : dvec3_add_scaled(aim, dvec3_unit(way), 4 * size);
        rays[ray] = (WorldRay){origin, dvec3_unit(dvec3_sub(aim, origin)), 0, INFINITY};
    }
    const Answers answers =
        cast(fixture, shape_top_level(fixture, ball, TREE_WHOLE, instances, count), rays, ray_count);
    for (uint32_t ray = 0, row = 0; ray < ray_count; ray++) {
        uint32_t crossings = 0;
        for (; row < answers.all.count && answers.all.ray[row] == ray; row++) {
            crossings += answers.all.instance[row] == 0;
        }
        assert_int_equal(crossings % 2, ray % KINDS < 2);
    }
}

static void no_ray_escapes_a_closed_mesh(void **state) {
    static const float SIZES[] = {1, 1e-6F, 1e6F, 1e-25F, 1e20F};
    for (size_t at = 0; at < COUNT_OF(SIZES); at++) {
        assert_watertight(*state, shape_ball(*state, at ? 8 : 24, SIZES[at], 0.2F * (float)(at != 1)),
                          &(Instance){.transform = transform_identity()}, 1, SIZES[at]);
    }
    assert_watertight(*state, shape_ball(*state, 20, 1, 0.2F), shape_scatter(*state, 5, 2), 5, 1);
}

// Overlapping triangles in a few planes, level and tilted, so that many hits tie or nearly do.
static Mesh *overlapping_sheets(Fixture *fixture, uint32_t count) {
    Vec3 *corners = fixture_alloc(fixture, count, 3 * sizeof *corners);
    for (uint32_t corner = 0; corner < 3 * count; corner++) {
        const Vec3 point = vec3_add_scaled(random_vec3(51, corner / 3), random_vec3(52, corner), 0.3F);
        const float x = rintf(point.x * 256) / 256, y = rintf(point.y * 256) / 256;
        corners[corner] = vec3_turned(vec3(x, y, corner / 3 % 2 ? 0.25F : x / 2 + y / 4), corner / 6 % 3);
    }
    return shape_soup(fixture, corners, count);
}

static void assert_same_hits(const Hits *a, const Hits *b) {
    assert_int_equal(a->count, b->count);
    assert_memory_equal(a->t, b->t, a->count * sizeof *a->t);
    assert_memory_equal(a->triangle, b->triangle, a->count * sizeof *a->triangle);
    assert_memory_equal(a->uv, b->uv, a->count * sizeof *a->uv);
}

// The triangle test alone, with no tree at all.
static Hit closest_of_all(const Mesh *mesh, const WorldRay *ray) {
    const ShearedRay sheared = ray_shear(dvec3_narrow(ray->origin), dvec3_narrow(ray->direction));
    Hit closest = hit_none();
    for (uint32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        const Vec3 *at = &mesh->positions[3 * (size_t)triangle];
        const Leaf leaf = leaf_of((Corners){at[0], at[1], at[2]}, triangle);
        Hit hit = {0};
        if (ray_crosses(&sheared, &leaf, 0, &hit) && hit.t >= 0 && hit_precedes(&hit, &closest)) {
            closest = hit;
        }
    }
    return closest;
}

static void split_evenly(Mesh *mesh, Part *parts, Instance *instances, uint32_t count) {
    const uint32_t each = mesh->triangle_count / count;
    for (uint32_t part = 0; part < count; part++) {
        parts[part] = (Part){"", part * each, each, 0};
        instances[part] = (Instance){.transform = transform_identity(), .part = part};
    }
    mesh->parts = parts;
    mesh->part_count = count;
}

static void no_answer_depends_on_the_tree(void **state) {
    enum { RAYS = 20000, TRIANGLES = 1800, PARTS = 3 };
    Mesh *mesh = overlapping_sheets(*state, TRIANGLES);
    WorldRay *rays = random_rays(*state, RAYS, 3);
    // Half of them are aimed at a corner, where the boxes are tightest.
    for (uint32_t ray = 0; ray < RAYS; ray += 2) {
        rays[ray].direction =
            dvec3_sub(vec3_widen(mesh->positions[ray % mesh->vertex_count]), rays[ray].origin);
    }
    const Answers usual = cast(*state, whole(*state, mesh), rays, RAYS);
    const Answers balanced = cast(*state, shape_top_level(*state, mesh, TREE_BALANCED, NULL, 1), rays, RAYS);
    assert_same_hits(&usual.all, &balanced.all);
    for (uint32_t ray = 0; ray < RAYS; ray += 7) {
        assert_int_equal(usual.closest.triangle[ray], closest_of_all(mesh, &rays[ray]).triangle);
    }

    Part parts[PARTS];
    Instance instances[PARTS];
    split_evenly(mesh, parts, instances, PARTS);
    const Answers split =
        cast(*state, shape_top_level(*state, mesh, TREE_BY_PARTS, instances, PARTS), rays, RAYS);
    assert_same_hits(&usual.all, &split.all);
}

// Needles of all slants and several widths, with the tip, the middle or the base of each farthest out.
static Mesh *needles(Fixture *fixture, uint32_t count) {
    Vec3 *corners = fixture_alloc(fixture, 3 * (size_t)count, sizeof *corners);
    for (uint32_t needle = 0; needle < count; needle++) {
        const Vec3 from = random_vec3(1, needle), way = vec3_sub(random_vec3(2, needle), from);
        const Vec3 aside = vec3_scale(random_vec3(3, needle), needle % 2 ? 1e-2F : 1e-4F);
        Vec3 *own = &corners[3 * (size_t)needle];
        own[needle % 3] = from;
        own[(needle + 1) % 3] = vec3_add(from, way);
        own[(needle + 2) % 3] = vec3_add(vec3_add_scaled(from, way, (float)(needle % 5) / 4), aside);
    }
    return shape_soup(fixture, corners, count);
}

static void thin_triangles_are_cut_up_and_still_cross_once(void **state) {
    enum { RAYS = 20000, TRIANGLES = 600, PARTS = 3 };
    Mesh *mesh = needles(*state, TRIANGLES);
    WorldRay *rays = random_rays(*state, RAYS, 4);
    // At the sides, where the cuts end, and half of them from close by, where boxes have the least padding.
    for (uint32_t ray = 0; ray < RAYS; ray++) {
        const Vec3 *own = &mesh->positions[3 * (size_t)(ray % TRIANGLES)];
        const Vec3 from = own[ray / TRIANGLES % 3], to = own[(ray / TRIANGLES + 1) % 3];
        const DVec3 aim = vec3_widen(vec3_add_scaled(from, vec3_sub(to, from), (float)(ray % 17) / 16));
        rays[ray].direction = dvec3_sub(aim, rays[ray].origin);
        rays[ray].origin = dvec3_add_scaled(aim, rays[ray].direction, ray % 7 < 3 ? -1e-3 : -1);
    }
    const TopLevel cut = whole(*state, mesh), uncut = shape_top_level(*state, mesh, TREE_BALANCED, NULL, 1);
    assert_true(cut.lone.split_root > 0 && uncut.lone.split_root == 0);
    assert_int_equal(whole(*state, shape_ball(*state, 32, 1, 0)).lone.split_root, 0);
    const Answers expected = cast(*state, uncut, rays, RAYS), found = cast(*state, cut, rays, RAYS);
    assert_true(expected.all.count > RAYS / 2);
    assert_same_hits(&found.closest, &expected.closest);
    assert_same_hits(&found.all, &expected.all);

    Part parts[PARTS];
    Instance instances[PARTS];
    split_evenly(mesh, parts, instances, PARTS);
    const Answers by_parts =
        cast(*state, shape_top_level(*state, mesh, TREE_BY_PARTS, instances, PARTS), rays, RAYS);
    assert_same_hits(&by_parts.closest, &expected.closest);
}

static void coincident_triangles_give_every_row_or_spend_the_budget(void **state) {
    Fixture *fixture = *state;
    enum { TRIANGLES = 30000, RAYS = 4 };
    Vec3 *corners = fixture_alloc(fixture, TRIANGLES, 3 * sizeof *corners);
    for (uint32_t corner = 0; corner < 3 * TRIANGLES; corner++) {
        corners[corner] = vec3(corner % 3 == 1, corner % 3 == 2, 0);
    }
    const TopLevel top_level = whole(fixture, shape_soup(fixture, corners, TRIANGLES));
    const WorldRay ray = {{0.25, 0.25, 1}, {0, 0, -1}, 0, INFINITY}, rays[RAYS] = {ray, ray, ray, ray};
    const Hits all = cast(fixture, top_level, rays, RAYS).all;
    assert_int_equal(all.count, RAYS * TRIANGLES);
    for (uint32_t row = 0; row < all.count; row++) {
        assert_int_equal(all.triangle[row], row % TRIANGLES);
    }

    CrossingPlan plan;
    RayBatch batch = batch_of(fixture, &top_level, rays, RAYS, UINT64_MAX);
    ASSERT_OK(fixture, intersect_plan_all(fixture->stream, &batch, 100, &plan, &fixture->error));
    assert_int_equal(batch.source.count, 1);
    assert_int_equal(plan.row_count, TRIANGLES);

    ASSERT_OK(fixture, stream_finish(fixture->stream, &fixture->error));
    batch = batch_of(fixture, &top_level, rays, RAYS, TRIANGLES);
    ASSERT_FAILS(fixture, intersect_plan_all(fixture->stream, &batch, 100, &plan, &fixture->error),
                 ERROR_WORK_LIMIT, "max-work");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_mesh_agrees_with_a_brute_force),
        UNIT_TEST(a_scene_agrees_with_a_brute_force),
        UNIT_TEST(rays_from_far_away_keep_the_detail),
        UNIT_TEST(a_reported_t_is_found_again_as_a_range),
        UNIT_TEST(closest_hits_agree_with_embree),
        UNIT_TEST(no_ray_escapes_a_closed_mesh),
        UNIT_TEST(no_answer_depends_on_the_tree),
        UNIT_TEST(thin_triangles_are_cut_up_and_still_cross_once),
        UNIT_TEST(coincident_triangles_give_every_row_or_spend_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
