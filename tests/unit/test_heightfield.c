// Meshes of small random rasters, checked by brute force.
#include <stdlib.h>

#include "kernels/tessellate/heightfield/heightfield.h"
#include "tests/unit/support/fixture.h"

typedef struct Made {
    HeightfieldMesh mesh;
    DVec3 *vertices;
    Vec3 *positions;
    Triangle *triangles;
} Made;

static bool make_on(Fixture *fixture, Stream *stream, const HeightfieldSpec *spec, Made *made) {
    Arena arena = {0};
    Heightfield field = {.spec = *spec, .arena = &arena};
    bool ok = true;
    while (ok && field.stage != HEIGHTFIELD_REFINED) {
        ok = heightfield_advance(&field, stream, &fixture->error) && stream_finish(stream, &fixture->error);
    }
    const HeightfieldMesh *mesh = &made->mesh;
    ok = ok && heightfield_assemble(&field, stream, true, &made->mesh, &fixture->error);
    if (ok) {
        made->vertices = fixture_alloc(fixture, mesh->vertex_count, sizeof(DVec3));
        made->positions = fixture_alloc(fixture, mesh->vertex_count, sizeof(Vec3));
        made->triangles = fixture_alloc(fixture, mesh->triangle_count, sizeof(Triangle));
        DOWNLOAD(stream, made->vertices, mesh->vertices, mesh->vertex_count);
        DOWNLOAD(stream, made->positions, mesh->positions, mesh->vertex_count);
        DOWNLOAD(stream, made->triangles, mesh->triangles, mesh->triangle_count);
    }
    ok = stream_finish(stream, &fixture->error) && ok;
    arena_clear(&arena);
    return ok;
}

static Made make(Fixture *fixture, const HeightfieldSpec *spec) {
    Made made;
    ASSERT_OK(fixture, make_on(fixture, fixture->stream, spec, &made));
    return made;
}

// ---- Rasters

typedef enum Relief { HILLS, NOISE, TERRACES, CHECKERS, STEEP, RELIEFS } Relief;

static double relief_height(Relief relief, uint64_t seed, uint32_t column, uint32_t row) {
    const double hills = 10 * sin(column * 0.21 + (double)seed) * cos(row * 0.13);
    switch (relief) {
    case HILLS:
        return 4000 + hills;
    case NOISE:
        return 10 * random_unit(seed, row << 16 | column);
    case TERRACES:
        return floor(hills / 3);
    case CHECKERS:
        return (row + column) % 2 * 3;
    default:
        return exp(2 * hills);
    }
}

// A share of its samples are holes, and with them a disc.
static HeightfieldSpec raster_spec(Fixture *fixture, uint32_t columns, uint32_t rows, Relief relief,
                                   double holes, uint64_t seed) {
    double *heights = fixture_alloc(fixture, (size_t)columns * rows, sizeof *heights);
    for (uint32_t at = 0; at < columns * rows; at++) {
        const uint32_t column = at % columns, row = at / columns;
        const bool hole =
            holes > 0 && (random_unit(~seed, at) < holes || hypot(column - 20.0, row - 4.0) < 8);
        heights[at] = hole ? NAN : relief_height(relief, seed, column, row);
    }
    return (HeightfieldSpec){
        .x = {.count = columns, .last = columns - 1, .step = 1},
        .y = {.count = rows, .last = rows - 1, .step = 1},
        .raster.host = {DTYPE_FLOAT64, 2, {rows, columns}, .data = heights},
        .encoding = HEIGHTS_PLAIN,
        .nodata = NAN,
        .z_scale = 1,
        .limit = UINT32_MAX,
    };
}

static HeightfieldSpec random_spec(Fixture *fixture, uint64_t seed) {
    const uint32_t sides[] = {2, 3, 7, 24, 41, 300};
    const uint32_t columns = sides[random_bits(seed, 0) % 6],
                   rows = sides[random_bits(seed, 1) % (columns > 24 ? 5 : 6)];
    const Relief relief = random_bits(seed, 2) % RELIEFS;
    const double holes = (double[]){0, 0, 0.003, 0.2}[random_bits(seed, 3) % 4];
    HeightfieldSpec spec = raster_spec(fixture, columns, rows, relief, holes, seed);
    spec.tolerance = (double[]){0, 0.02, 0.5, 3}[random_bits(seed, 4) % 4];
    spec.relative = random_bits(seed, 5) % 3 == 0;
    spec.lock_border = random_bits(seed, 6) % 4 == 0;
    return spec;
}

static double sample_at(const HeightfieldSpec *spec, uint32_t x, uint32_t y) {
    return array_get(&spec->raster.host, (size_t)(spec->y.count - 1 - y) * spec->x.count + x);
}

static bool is_whole(const HeightfieldSpec *spec, uint32_t x, uint32_t y) {
    return x < spec->x.count - 1 && y < spec->y.count - 1 &&
           !isnan(sample_at(spec, x, y) + sample_at(spec, x + 1, y) + sample_at(spec, x, y + 1) +
                  sample_at(spec, x + 1, y + 1));
}

// ---- Checks

static long double cross(DVec3 a, DVec3 b, long double x, long double y) {
    return (a.x - x) * (b.y - y) - (a.y - y) * (b.x - x);
}

// The largest error at the samples that triangles with these vertices cover. None may be a hole.
static double worst_error(const HeightfieldSpec *spec, const Made *made, const DVec3 *vertices) {
    double worst = 0;
    for (uint32_t triangle = 0; triangle < made->mesh.triangle_count; triangle++) {
        const uint32_t *corners = made->triangles[triangle].corners;
        const DVec3 a = vertices[corners[0]], b = vertices[corners[1]], c = vertices[corners[2]];
        const DVec3 low = dvec3_min(dvec3_min(a, b), c), high = dvec3_max(dvec3_max(a, b), c);
        for (long row = lrint((low.y - spec->y.first) / spec->y.step);
             row <= lrint((high.y - spec->y.first) / spec->y.step); row++) {
            for (long column = lrint((low.x - spec->x.first) / spec->x.step);
                 column <= lrint((high.x - spec->x.first) / spec->x.step); column++) {
                const double x = spec->x.first + (double)column * spec->x.step,
                             y = spec->y.first + (double)row * spec->y.step;
                const long double u = cross(b, c, x, y), v = cross(c, a, x, y), w = cross(a, b, x, y);
                if (u >= 0 && v >= 0 && w >= 0) {
                    const double height = sample_at(spec, (uint32_t)column, (uint32_t)row);
                    const long double error =
                        fabsl(u * (a.z - height) + v * (b.z - height) + w * (c.z - height)) / (u + v + w);
                    assert_false(isnan(height));
                    worst = fmax(worst, (double)error / (spec->relative ? fabs(height) + 1 : 1));
                }
            }
        }
    }
    return worst;
}

static int ascending(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

// The length of the edges that have no twin. No edge may come twice.
static double open_length(Fixture *fixture, const Made *made) {
    const size_t count = 3 * (size_t)made->mesh.triangle_count;
    uint64_t *edges = fixture_alloc(fixture, count, sizeof *edges);
    for (size_t at = 0; at < count; at++) {
        const uint32_t *corners = made->triangles[at / 3].corners;
        edges[at] = (uint64_t)corners[at % 3] << 32 | corners[(at + 1) % 3];
    }
    qsort(edges, count, sizeof *edges, ascending);
    double length = 0;
    for (size_t at = 0; at < count; at++) {
        assert_true(at == 0 || edges[at] != edges[at - 1]);
        const uint64_t twin = edges[at] << 32 | edges[at] >> 32;
        if (!bsearch(&twin, edges, count, sizeof twin, ascending)) {
            const DVec3 a = made->vertices[twin >> 32], b = made->vertices[(uint32_t)twin];
            length += hypot(a.x - b.x, a.y - b.y);
        }
    }
    return length;
}

// With the area and the outline of the whole cells, and every triangle facing up, it has no crack or fold.
static void assert_covers_whole_cells(Fixture *fixture, const HeightfieldSpec *spec, const Made *made) {
    long cells = 0, sides = 0;
    for (uint32_t y = 0; y < spec->y.count; y++) {
        for (uint32_t x = 0; x < spec->x.count; x++) {
            const bool whole = is_whole(spec, x, y);
            cells += whole;
            sides += (whole != is_whole(spec, x - 1, y)) + (whole != is_whole(spec, x, y - 1));
        }
    }
    long double area = 0;
    for (uint32_t triangle = 0; triangle < made->mesh.triangle_count; triangle++) {
        const uint32_t *corners = made->triangles[triangle].corners;
        const DVec3 c = made->vertices[corners[2]];
        const long double own = cross(made->vertices[corners[0]], made->vertices[corners[1]], c.x, c.y) / 2;
        assert_true(own > 0);
        area += own;
    }
    assert_true(area == cells);
    assert_true(open_length(fixture, made) == (double)sides);
}

// ---- Tests

static void the_tolerance_holds_at_every_sample_of_a_mesh_without_cracks(void **state) {
    for (uint64_t seed = 0; seed < 250; seed++) {
        const HeightfieldSpec spec = random_spec(*state, seed);
        const Made made = make(*state, &spec);
        assert_covers_whole_cells(*state, &spec, &made);
        const double worst = worst_error(&spec, &made, made.vertices), noise = 1e-6 * (spec.tolerance + 1e-3);
        assert_true(worst <= spec.tolerance + noise);
        assert_true(fabs(worst - made.mesh.max_error) <= noise);
    }
}

static void the_float32_form_keeps_the_bound_far_from_the_origin(void **state) {
    for (uint64_t seed = 0; seed < 8; seed++) {
        HeightfieldSpec spec = raster_spec(*state, 900, 12, seed % 2 ? HILLS : NOISE, 0, seed);
        spec.x = (GridAxis){900, 500000.3, 500000.3 + 899 * 30.1, 30.1};
        spec.y = (GridAxis){12, 4000000.7, 4000000.7 + 11 * 0.3, 0.3};
        spec.tolerance = 0.05;
        const Made made = make(*state, &spec);
        for (uint32_t vertex = 0; vertex < made.mesh.vertex_count; vertex++) {
            made.vertices[vertex] = dvec3_add(made.mesh.origin, vec3_widen(made.positions[vertex]));
        }
        assert_true(worst_error(&spec, &made, made.vertices) <= made.mesh.rounded_error);
        assert_true(made.mesh.rounded_error <= spec.tolerance);
    }
}

static void a_base_closes_the_mesh_whatever_its_holes(void **state) {
    for (uint64_t seed = 300; seed < 360; seed++) {
        HeightfieldSpec spec = random_spec(*state, seed);
        spec.base = 2;
        const Made made = make(*state, &spec);
        assert_true(open_length(*state, &made) == 0);
        double volume = 0;
        for (uint32_t triangle = 0; triangle < made.mesh.triangle_count; triangle++) {
            const uint32_t *corners = made.triangles[triangle].corners;
            const DVec3 a = made.vertices[corners[0]], b = made.vertices[corners[1]],
                        c = made.vertices[corners[2]];
            assert_true(dvec3_length(dvec3_cross(dvec3_sub(b, a), dvec3_sub(c, a))) > 0);
            volume += (double)cross(a, b, c.x, c.y) * (a.z + b.z + c.z) / 6;
        }
        assert_true(volume > 0 || made.mesh.triangle_count == 0);
    }
}

static void a_budget_is_used_up_but_never_exceeded(void **state) {
    for (uint64_t seed = 0; seed < 24; seed++) {
        HeightfieldSpec spec = raster_spec(*state, 60, 45, HILLS, seed % 2 ? 0.003 : 0, seed);
        spec.base = seed % 4 >= 2;
        spec.lock_border = seed % 3 == 0;
        spec.budget = 1101 + 37 * seed;
        const Made made = make(*state, &spec);
        assert_in_range(made.mesh.triangle_count, spec.budget - spec.budget / 100, spec.budget);
        assert_true(spec.base > 0 ||
                    fabs(worst_error(&spec, &made, made.vertices) - made.mesh.max_error) < 1e-9);
    }
}

static void too_many_triangles_are_refused(void **state) {
    Fixture *fixture = *state;
    HeightfieldSpec spec = raster_spec(fixture, 50, 50, NOISE, 0, 1);
    Made made;
    spec.limit = 1000;
    ASSERT_FAILS(fixture, make_on(fixture, fixture->stream, &spec, &made), ERROR_WORK_LIMIT, "limit of 1000");
    spec.lock_border = true;
    spec.budget = 100;
    ASSERT_FAILS(fixture, make_on(fixture, fixture->stream, &spec, &made), ERROR_WORK_LIMIT, "needs 194");
}

// Products of its coordinates pass 64 bits in the circle test.
static void a_very_long_strip_is_meshed_exactly(void **state) {
    HeightfieldSpec spec = raster_spec(*state, 3000000, 3, CHECKERS, 0, 0);
    double *heights = (double *)spec.raster.host.data;
    for (uint32_t at = 0; at < 9000000; at++) {
        heights[at] = at == 4400000 || at == 700000;
    }
    spec.tolerance = 0.9;
    const Made made = make(*state, &spec);
    assert_covers_whole_cells(*state, &spec, &made);
    assert_true(made.mesh.max_error <= spec.tolerance);
}

static void threads_and_slices_change_no_byte(void **state) {
    Fixture *fixture = *state;
    const DeviceOptions options = {.threads = 5, .memory_limit = 16 << 20, .baseline = true};
    Device *device = device_open_cpu(&options, &fixture->error);
    Stream *stream = stream_open(device, &fixture->error);
    for (uint64_t seed = 0; seed < 6; seed++) {
        HeightfieldSpec spec =
            raster_spec(fixture, 170, 110, seed % 2 ? HILLS : TERRACES, seed % 3 ? 0.003 : 0, seed);
        spec.tolerance = 0.2;
        spec.budget = seed >= 4 ? 5000 : 0;
        spec.base = seed % 2;
        const Made one = make(fixture, &spec);
        Made other;
        ASSERT_OK(fixture, make_on(fixture, stream, &spec, &other));
        assert_int_equal(one.mesh.triangle_count, other.mesh.triangle_count);
        assert_memory_equal(one.triangles, other.triangles, one.mesh.triangle_count * sizeof(Triangle));
        assert_memory_equal(one.vertices, other.vertices, one.mesh.vertex_count * sizeof(DVec3));
    }
    stream_close(stream);
    device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(the_tolerance_holds_at_every_sample_of_a_mesh_without_cracks),
        UNIT_TEST(the_float32_form_keeps_the_bound_far_from_the_origin),
        UNIT_TEST(a_base_closes_the_mesh_whatever_its_holes),
        UNIT_TEST(a_budget_is_used_up_but_never_exceeded),
        UNIT_TEST(too_many_triangles_are_refused),
        UNIT_TEST(a_very_long_strip_is_meshed_exactly),
        UNIT_TEST(threads_and_slices_change_no_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
