// A split is right if no triangle is wound backwards and their areas add up to the shoelace formula's.
#include "protocol/mesh/builder/polygon.h"
#include "tests/unit/support/fixture.h"

enum { MOST_CORNERS = 100000 };

typedef struct Outline {
    Vec3 *points;
    uint32_t count;
} Outline;

static Outline new_outline(Fixture *fixture) {
    return (Outline){fixture_alloc(fixture, MOST_CORNERS, sizeof(Vec3)), 0};
}

static void add(Outline *outline, float x, float y) {
    outline->points[outline->count++] = vec3(x, y, 0);
}

static double twice_area(Vec3 a, Vec3 b, Vec3 c) {
    return ((double)b.x - a.x) * ((double)c.y - a.y) - ((double)b.y - a.y) * ((double)c.x - a.x);
}

// Starts from corner `first`. Returns NULL past the limit.
static Triangle *split(Fixture *fixture, Outline outline, uint32_t first, uint64_t work_limit) {
    uint32_t *order = fixture_alloc(fixture, outline.count, sizeof *order);
    Triangle *triangles = fixture_alloc(fixture, outline.count - 2, sizeof *triangles);
    for (uint32_t corner = 0; corner < outline.count; corner++) {
        order[corner] = (first + corner) % outline.count;
    }
    PolygonSplitter splitter = {.pool = &fixture->pool, .work_limit = work_limit};
    if (!polygon_split(&splitter, outline.points, order, outline.count, triangles, &fixture->error)) {
        return NULL;
    }
    for (uint32_t corner = 0; corner < 3 * (outline.count - 2); corner++) {
        uint32_t *place = &triangles[corner / 3].corners[corner % 3];
        assert_true(*place < outline.count);
        *place = order[*place];
    }
    return triangles;
}

// The limit on work also shows that it is far from quadratic.
static void assert_covered(Fixture *fixture, Outline outline, uint32_t first) {
    const Vec3 *points = outline.points;
    double whole = 0, sum = 0;
    for (uint32_t corner = 2; corner < outline.count; corner++) {
        whole += twice_area(points[0], points[corner - 1], points[corner]);
    }
    const Triangle *triangles = split(fixture, outline, first, 1000ULL * outline.count);
    ASSERT_OK(fixture, triangles);
    for (const Triangle *triangle = triangles; triangle < triangles + outline.count - 2; triangle++) {
        const uint32_t *corners = triangle->corners;
        const double area = twice_area(points[corners[0]], points[corners[1]], points[corners[2]]);
        assert_true(area * whole >= 0);
        sum += area;
    }
    assert_true(fabs(sum - whole) <= 1e-9 * fabs(whole));
}

static void random_stars_are_covered(void **state) {
    Outline star = new_outline(*state);
    for (uint64_t seed = 0; seed < 600; seed++) {
        const uint32_t count = 4 + seed % 60;
        const float turn = (seed % 7 < 3 ? -2 : 2) * (float)M_PI / (float)count;
        for (star.count = 0; star.count < count;) {
            const float radius = 0.05F + random_unit(seed, star.count), angle = turn * (float)star.count;
            add(&star, radius * cosf(angle), radius * sinf(angle));
        }
        assert_covered(*state, star, seed % count);
    }
}

static void darts_holes_and_straight_corners_are_covered_from_any_start(void **state) {
    static const char *const SHAPES[] = {
        "00 42 04 12",                                     // a concave quad
        "00 10 20 30 31 32 22 21 11 12 02 01",             // corners on straight sides
        "00 90 99 09 00 33 36 66 63 33",                   // a hole behind a bridge
        "00 90 99 77 76 66 67 77 99 09 00 22 23 33 32 22", // two of them
        "00 40 40 44 22 04 04",                            // repeated corners
        "00 20 22 42 44 24 22 02",                         // two squares that touch
        "00 40 42 72 42 44 04",                            // a whisker
    };
    Outline outline = new_outline(*state);
    for (size_t row = 0; row < COUNT_OF(SHAPES); row++) {
        outline.count = 0;
        for (size_t at = 0; at < strlen(SHAPES[row]); at += 3) {
            add(&outline, (float)(SHAPES[row][at] - '0'), (float)(SHAPES[row][at + 1] - '0'));
        }
        for (uint32_t first = 0; first < outline.count; first++) {
            assert_covered(*state, outline, first);
        }
    }
}

static Outline comb(Fixture *fixture, uint32_t teeth) {
    Outline outline = new_outline(fixture);
    for (uint32_t tooth = 0; tooth < teeth; tooth++) {
        add(&outline, 2 * (float)tooth, 1);
        add(&outline, 2 * (float)tooth + 1, 2 + 9 * random_unit(1, tooth));
    }
    add(&outline, 2 * (float)teeth, 0);
    add(&outline, 0, 0);
    return outline;
}

static void a_long_comb_takes_little_work(void **state) {
    assert_covered(*state, comb(*state, 20000), 0);
}

static void a_tangle_still_gives_its_triangles_or_meets_the_limit(void **state) {
    Fixture *fixture = *state;
    Outline tangle = new_outline(fixture);
    while (tangle.count < 500) {
        add(&tangle, random_unit(2, tangle.count), random_unit(3, tangle.count));
    }
    ASSERT_OK(fixture, split(fixture, tangle, 0, UINT64_MAX));
    ASSERT_FAILS(fixture, split(fixture, tangle, 0, 100), ERROR_WORK_LIMIT, "max-work");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(random_stars_are_covered),
        UNIT_TEST(darts_holes_and_straight_corners_are_covered_from_any_start),
        UNIT_TEST(a_long_comb_takes_little_work),
        UNIT_TEST(a_tangle_still_gives_its_triangles_or_meets_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
