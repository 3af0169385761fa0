#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/tessellate/subdivision/mesh.h"
#include "protocol/mesh/read.h"
#include "tests/peers/opensubdiv_peer.h"
#include "tests/unit/support/fixture.h"

static const char CUBE[] = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1\nv 1 0 1\nv 1 1 1\nv 0 1 1\n"
                           "f 1 4 3 2\nf 5 6 7 8\nf 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n";

static const Scheme SCHEMES[] = {SCHEME_CATMULL_CLARK, SCHEME_LOOP, SCHEME_BILINEAR};

static Mesh read_obj(Fixture *fixture, const char *text) {
    Asset asset;
    ASSERT_OK(fixture,
              mesh_read(bytes_of_text(text), &DEFAULT_LIMITS, &fixture->pool, &asset, &fixture->error));
    return asset.mesh;
}

static bool try_subdivide(Fixture *fixture, Stream *stream, SubdivisionSpec *spec, const Mesh *cage,
                          Mesh *made) {
    Subdivision subdivision;
    Error *error = &fixture->error;
    subdivision_take_faces(spec, cage);
    if (!cage_check(&spec->cage, error) ||
        !subdivision_take_looks(spec, &(DeviceMesh){.host = cage}, &fixture->pool, error)) {
        return false;
    }
    Arena arena = {0};
    bool ok = subdivision_begin(&subdivision, spec, stream, &arena, error);
    while (ok && !subdivision_advance(&subdivision, stream)) {
    }
    if (ok) {
        *made =
            (Mesh){.vertex_count = subdivision.vertex_count, .triangle_count = subdivision.triangle_count};
        const DeviceMesh mesh = {made,
                                 .positions = subdivision.positions,
                                 subdivision.triangles,
                                 subdivision_list_quads(&subdivision, spec, stream, made),
                                 .vertex_colors = subdivision.colors,
                                 .uvs = subdivision.uvs};
        ASSERT_OK(fixture, device_mesh_download(stream, &mesh, &fixture->pool, made, error));
        const uint32_t *firsts =
            subdivision_first_triangles(&subdivision, spec, stream, &fixture->pool, error);
        ok = firsts && subdivision_end(&subdivision, stream, error) &&
             subdivision_dress_mesh(spec, cage, firsts, &fixture->pool, made, error) &&
             mesh_finish(made, &fixture->pool, error);
    }
    const size_t taken = arena.bytes;
    arena_clear(&arena);
    assert_true(taken <= subdivision_estimate(spec));
    return ok;
}

static Mesh subdivide(Fixture *fixture, SubdivisionSpec spec, const Mesh *cage) {
    Mesh made;
    ASSERT_OK(fixture, try_subdivide(fixture, fixture->stream, &spec, cage, &made));
    return made;
}

static void assert_matches_peer(Fixture *fixture, SubdivisionSpec spec, const Mesh *cage) {
    const double size = vec3_largest(vec3_sub(cage->bounds.max, cage->bounds.min));
    for (uint32_t variant = 0; variant < 6 * COUNT_OF(SCHEMES); variant++) {
        spec.scheme = SCHEMES[variant / 6];
        spec.levels = 1 + variant % 3;
        spec.limit = variant % 6 >= 3;
        subdivision_take_faces(&spec, cage);
        const Mesh ours = subdivide(fixture, spec, cage);
        PeerSurface theirs;
        ASSERT_OK(fixture, opensubdiv_refine(&spec, &fixture->pool, &theirs, &fixture->error));
        const double distance = opensubdiv_distance(&theirs, &spec, ours.positions, ours.vertex_count,
                                                    ours.triangles, ours.triangle_count);
        if (!(distance <= 2e-6 * size)) {
            fail_msg("scheme %d, %u levels, limit %d: %g from OpenSubdiv", spec.scheme, spec.levels,
                     spec.limit, distance);
        }
    }
}

// Creases on about `share` of the sides, of every kind of sharpness.
static void add_random_creases(Fixture *fixture, const Mesh *mesh, float share, uint64_t seed,
                               CageSpec *cage) {
    SubdivisionSpec polygons = {0};
    subdivision_take_faces(&polygons, mesh);
    const uint32_t *corners = polygons.cage.corners, *starts = polygons.cage.face_starts;
    Crease *creases = fixture_alloc(fixture, cage_corner_count(&polygons.cage), sizeof *creases);
    cage->creases = creases;
    cage->crease_count = 0;
    for (uint32_t face = 0; face < polygons.cage.face_count; face++) {
        const uint32_t start = starts ? starts[face] : 3 * face, end = starts ? starts[face + 1] : start + 3;
        for (uint32_t at = start; at < end; at++) {
            const uint32_t from = corners[at], to = corners[at + 1 < end ? at + 1 : start];
            const uint64_t edge = (uint64_t)min_u32(from, to) << 32 | max_u32(from, to);
            const float choices[] = {4 * random_unit(seed + 1, edge), 1, 2, 0, INFINITELY_SHARP,
                                     random_unit(seed + 1, edge)};
            if (random_unit(seed, edge) < share) {
                creases[cage->crease_count++] = (Crease){from, to, choices[random_bits(seed + 2, edge) % 6]};
            }
        }
    }
}

static void shared_cages_match_opensubdiv(void **state) {
    Fixture *fixture = *state;
    const char *data = getenv("FACETD_DATA") ? getenv("FACETD_DATA") : "../shared/data";
    glob_t found;
    if (glob(pool_format(&fixture->pool, &fixture->error, "%s/cages/*.obj", data), 0, NULL, &found) != 0) {
        print_message("no cages in %s; set FACETD_DATA\n", data);
        skip();
    }
    for (size_t at = 0; at < found.gl_pathc; at++) {
        enum { LARGEST_CAGE = 1 << 20 };
        char *text = fixture_alloc(fixture, LARGEST_CAGE, 1);
        FILE *file = fopen(found.gl_pathv[at], "rb");
        assert_non_null(file);
        assert_in_range(fread(text, 1, LARGEST_CAGE - 1, file), 1, LARGEST_CAGE - 2);
        fclose(file);
        const Mesh cage = read_obj(fixture, text);
        SubdivisionSpec spec = {.cage = {.weld = true}};
        assert_matches_peer(fixture, spec, &cage);
        add_random_creases(fixture, &cage, 0.4F, at, &spec.cage);
        assert_matches_peer(fixture, spec, &cage);
    }
    globfree(&found);
}

// A rough grid of quads, pairs of triangles, hexagons and holes, which leave some vertices between two fans.
static Mesh ragged_grid(Fixture *fixture, uint32_t side, uint64_t seed) {
    char *text = fixture_alloc(fixture, (size_t)side * side, 128), *end = text;
    for (uint32_t at = 0; at < side * side; at++) {
        end += sprintf(end, "v %u %u %f\n", at % side, at / side, 2 * random_unit(seed, at));
    }
    for (uint32_t at = 0; at < side * (side - 1); at++) {
        const uint32_t a = at + 1, b = a + side, room = side - 1 - at % side;
        const bool inner = at / side % 2 == 1 && at / side < side - 2 && at % side > 0 && room > 1;
        const uint64_t kind = random_bits(seed + 1, at) % 6;
        if (room == 0 || (kind == 0 && inner) || at == side + 1 || at == 2 * side + 2) {
            continue;
        }
        if (kind == 1 && room > 1 && at / side > 3) {
            end += sprintf(end, "f %u %u %u %u %u %u\n", a, a + 1, a + 2, b + 2, b + 1, b);
            at++;
        } else if (kind == 2) {
            end += sprintf(end, "f %u %u %u\nf %u %u %u\n", a, a + 1, b, a + 1, b + 1, b);
        } else {
            end += sprintf(end, "f %u %u %u %u\n", a, a + 1, b + 1, b);
        }
    }
    return read_obj(fixture, text);
}

static void ragged_creased_cages_match_opensubdiv(void **state) {
    Fixture *fixture = *state;
    for (uint64_t seed = 0; seed < 40; seed += 10) {
        const Mesh cage = ragged_grid(fixture, 9, seed);
        SubdivisionSpec spec = {0};
        add_random_creases(fixture, &cage, (float)seed / 40, seed, &spec.cage);
        assert_matches_peer(fixture, spec, &cage);
    }
}

static void sheets_that_meet_match_opensubdiv(void **state) {
    Fixture *fixture = *state;
    // Three sheets along a bent line; then two closed solids that share a vertex.
    const char *texts[] = {
        "v 0 0 0\nv 0.3 0.1 1\nv 0 0 2\nv 1 0 0\nv 1 0.2 1\nv 1 0 2\nv -1 1 0\nv -1 1.3 1\nv -1 1 2\n"
        "v -1 -1 0\nv -1.4 -1 1\nv -1 -1 2\nf 1 4 5 2\nf 2 5 6 3\nf 1 7 8 2\nf 2 8 9 3\nf 1 10 11 2\nf 2 11 "
        "12 3\n",
        "v 0 0 0\nv 1 0 1\nv 0 1 1\nv -1 -1 1\nv 2 0 -1\nv 0 1 -1\nv -1 -1 -2\n"
        "f 1 3 2\nf 1 4 3\nf 1 2 4\nf 2 3 4\nf 1 5 6\nf 1 6 7\nf 1 7 5\nf 7 6 5\n",
    };
    for (size_t at = 0; at < COUNT_OF(texts); at++) {
        const Mesh cage = read_obj(fixture, texts[at]);
        assert_matches_peer(fixture, (SubdivisionSpec){0}, &cage);
    }
}

// Every triangle has vertex 0. In a book they also share vertex 1; otherwise they are a fan.
static Mesh triangles_at_vertex(Fixture *fixture, uint32_t count, bool book) {
    Mesh mesh = {.vertex_count = count + 2, .triangle_count = count};
    mesh.positions = fixture_alloc(fixture, mesh.vertex_count, sizeof(Vec3));
    mesh.triangles = fixture_alloc(fixture, count, sizeof(Triangle));
    mesh.positions[1].z = 1;
    for (uint32_t at = 0; at < count; at++) {
        const SinCos turn = sincos_degrees(360.0 * at / count);
        mesh.positions[at + 2] = dvec3_narrow(dvec3(turn.cos, turn.sin, 0.5));
        mesh.triangles[at] = (Triangle){{0, book ? 1 : 2 + (at + 1) % count, at + 2}};
    }
    ASSERT_OK(fixture, mesh_finish(&mesh, &fixture->pool, &fixture->error));
    return mesh;
}

static void a_hundred_triangles_on_one_edge_keep_it_sharp(void **state) {
    Fixture *fixture = *state;
    const Mesh book = triangles_at_vertex(fixture, 100, true);
    const Mesh made = subdivide(fixture, (SubdivisionSpec){.scheme = SCHEME_LOOP, .levels = 1}, &book);
    assert_int_equal(made.triangle_count, 400);
    assert_int_equal(made.vertex_count, 303);
    const Vec3 spine[] = {{0, 0, 0}, {0, 0, 1}, {0, 0, 0.5F}};
    assert_memory_equal(made.positions, spine, 2 * sizeof(Vec3));
    assert_memory_equal(&made.positions[made.triangles[0].corners[1]], &spine[2], sizeof(Vec3));
    assert_matches_peer(fixture, (SubdivisionSpec){0}, &book);
}

static void a_vertex_may_have_faces_up_to_the_limit(void **state) {
    Fixture *fixture = *state;
    SubdivisionSpec spec = {.scheme = SCHEME_LOOP, .levels = 1};
    const Mesh most = triangles_at_vertex(fixture, CAGE_MAX_VALENCE, false);
    // With so many neighbours Loop gives them 15/64.
    assert_float_equal(subdivide(fixture, spec, &most).positions[0].z, 0.5 * 15 / 64, 1e-6);
    for (int book = 0; book < 2; book++) {
        const Mesh crowded =
            triangles_at_vertex(fixture, book ? 3 * CAGE_MAX_VALENCE : CAGE_MAX_VALENCE + 1, book);
        Mesh made;
        ASSERT_FAILS(fixture, try_subdivide(fixture, fixture->stream, &spec, &crowded, &made),
                     ERROR_WORK_LIMIT, "vertex 0; the limit is 65535");
    }
}

static void assert_same_shape(const Mesh *a, const Mesh *b) {
    assert_int_equal(a->vertex_count, b->vertex_count);
    assert_int_equal(a->triangle_count, b->triangle_count);
    for (uint32_t vertex = 0; vertex < a->vertex_count; vertex++) {
        float nearest = INFINITY;
        for (uint32_t other = 0; other < b->vertex_count; other++) {
            nearest = min_f32(nearest, vec3_largest(vec3_sub(a->positions[vertex], b->positions[other])));
        }
        assert_true(nearest < 1e-6F);
    }
}

static void untidy_cages_give_the_tidy_shape(void **state) {
    Fixture *fixture = *state;
    const Mesh tidy = read_obj(fixture, CUBE);
    // An unused vertex, a loose lid, a face turned over, a repeated corner, and two faces that have
    // collapsed.
    const Mesh untidy = read_obj(
        fixture,
        "v 9 9 9\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1\nv 1 0 1\nv 1 1 1\nv 0 1 1\n"
        "v -0 0 1\nv 1 0 1\nv 1 1 1\nv 0 1 1\n"
        "f 2 5 4 3\nf 10 11 12 13\nf 2 6 7 3\nf 3 4 4 8 7\nf 6 10 7\nf 4 5 9 8\nf 5 2 6 9\nf 1 1 1\n");
    for (uint32_t limit = 0; limit < 2; limit++) {
        const SubdivisionSpec spec = {.cage = {.weld = true}, .levels = 3, .limit = limit};
        const Mesh expected = subdivide(fixture, spec, &tidy), made = subdivide(fixture, spec, &untidy);
        assert_same_shape(&expected, &made);
    }
    assert_int_equal(subdivide(fixture, (SubdivisionSpec){.levels = 1}, &untidy).vertex_count, 12 + 18 + 7);
}

static void solids_that_touch_are_not_welded(void **state) {
    Fixture *fixture = *state;
    const Mesh pair =
        read_obj(fixture, "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nv 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 -1\n"
                          "f 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\nf 5 6 7\nf 6 5 8\nf 7 6 8\nf 5 7 8\n");
    assert_matches_peer(fixture, (SubdivisionSpec){.cage = {.weld = true}}, &pair);
}

// Faces of vertices drawn at random have every fault there is. The walks must end, within the cage's bounds.
static void tangled_cages_stay_within_their_bounds(void **state) {
    Fixture *fixture = *state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        char text[1024], *end = stpcpy(text, "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nv 1 1 1\nv 1 0 0\nf 1 2 3");
        for (uint32_t face = 0; face < seed % 7; face++) {
            end = stpcpy(end, "\nf");
            for (uint32_t corner = 0; corner < 3 + random_bits(seed, face) % 4; corner++) {
                end += sprintf(end, " %d", 1 + (int)(random_bits(seed, 100 + 10 * face + corner) % 6));
            }
        }
        const Mesh cage = read_obj(fixture, text);
        const SubdivisionSpec spec = {
            .cage = {.weld = seed % 2}, .scheme = SCHEMES[seed % 3], .levels = 3, .limit = true};
        const Mesh made = subdivide(fixture, spec, &cage);
        for (uint32_t vertex = 0; vertex < made.vertex_count; vertex++) {
            assert_true(vec3_largest(vec3_sub(made.positions[vertex], vec3(0.5F, 0.5F, 0.5F))) <= 0.500001F);
        }
    }
}

static void a_crease_must_be_an_edge(void **state) {
    Fixture *fixture = *state;
    const Mesh cube = read_obj(fixture, CUBE);
    SubdivisionSpec spec = {
        .cage = {.crease_count = 3, .creases = (Crease[]){{0, 1, 1}, {0, 6, 1}, {7, 7, 1}}}, .levels = 1};
    Mesh made;
    ASSERT_FAILS(fixture, try_subdivide(fixture, fixture->stream, &spec, &cube, &made), ERROR_INVALID,
                 "row 1: no face has an edge between vertices 0 and 6");
}

// A flat pentagon and triangle, whose UVs are their x and y and whose red is 60 x.
static const char PAINTED[] =
    "v 0 0 0 0 0 255\nv 2 0 0 120 0 255\nv 3 2 0 180 0 255\nv 1 4 0 60 0 255\nv 0 2 0 0 0 255\n"
    "v 4 0 0 240 0 255\nvt 0 0\nvt 2 0\nvt 3 2\nvt 1 4\nvt 0 2\nvt 4 0\n"
    "o big\nf 1/1 2/2 3/3 4/4 5/5\no gone\nf 1/1 1/1 2/2\no small\nf 2/2 6/6 3/3\n";

static void looks_follow_their_faces(void **state) {
    Fixture *fixture = *state;
    Mesh cage = read_obj(fixture, PAINTED);
    cage.triangle_materials = (uint32_t[]){7, 7, 7, 8, 9};
    const Mesh made = subdivide(fixture, (SubdivisionSpec){.scheme = SCHEME_BILINEAR, .levels = 2}, &cage);
    assert_int_equal(made.part_count, 2);
    assert_string_equal(made.parts[1].name, "small");
    assert_int_equal(made.parts[1].first_triangle, 40);
    assert_int_equal(made.parts[1].triangle_count, 24);
    assert_int_equal(made.polygon_count, 32);
    for (uint32_t corner = 0; corner < 3 * made.triangle_count; corner++) {
        const uint32_t vertex = made.triangles[corner / 3].corners[corner % 3];
        assert_float_equal(made.uvs[corner].x, made.positions[vertex].x, 1e-6);
        assert_float_equal(made.uvs[corner].y, made.positions[vertex].y, 1e-6);
        assert_float_equal(made.vertex_colors[vertex].r, 60 * made.positions[vertex].x, 1);
        assert_int_equal(made.triangle_materials[corner / 3], corner / 3 < 40 ? 7 : 9);
    }
}

// Loop moves the points, but in UV space its triangles must still tile the cage's, none turned over.
static void loop_splits_uvs_evenly(void **state) {
    Fixture *fixture = *state;
    const Mesh cage = read_obj(fixture, "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n");
    const Mesh made = subdivide(fixture, (SubdivisionSpec){.scheme = SCHEME_LOOP, .levels = 3}, &cage);
    Vec2 *by_vertex = fixture_alloc(fixture, made.vertex_count, sizeof *by_vertex);
    for (uint32_t pass = 0; pass < 2; pass++) {
        for (uint32_t corner = 0; corner < 3 * made.triangle_count; corner++) {
            Vec2 *shared = &by_vertex[made.triangles[corner / 3].corners[corner % 3]];
            *shared = pass == 0 ? made.uvs[corner] : *shared;
            assert_memory_equal(shared, &made.uvs[corner], sizeof *shared);
            const Vec2 *uv = &made.uvs[corner - corner % 3];
            assert_true((uv[1].x - uv[0].x) * (uv[2].y - uv[0].y) -
                            (uv[2].x - uv[0].x) * (uv[1].y - uv[0].y) ==
                        1.0F / 64);
        }
    }
}

static void slices_and_threads_change_nothing(void **state) {
    Fixture *fixture = *state;
    const Mesh cage = read_obj(fixture, PAINTED);
    const DeviceArray image =
        device_array_of((Array){DTYPE_FLOAT32, 2, {2, 3}, .data = (float[]){0, 1, 0.5F, 0.25F, 2, 1}});
    const DeviceOptions small = {.memory_limit = 8 << 20, .threads = 3, .baseline = true};
    Device *device = device_open_cpu(&small, &fixture->error);
    Stream *stream = device ? stream_open(device, &fixture->error) : NULL;
    ASSERT_OK(fixture, stream);
    for (uint32_t at = 0; at < 2; at++) {
        SubdivisionSpec spec = {
            .scheme = SCHEMES[at], .levels = 6, .limit = true, .displacement = {.image = &image, .scale = 1}};
        const Mesh whole = subdivide(fixture, spec, &cage);
        Mesh sliced;
        ASSERT_OK(fixture, try_subdivide(fixture, stream, &spec, &cage, &sliced));
        assert_memory_equal(whole.positions, sliced.positions, whole.vertex_count * sizeof(Vec3));
        assert_memory_equal(whole.triangles, sliced.triangles, whole.triangle_count * sizeof(Triangle));
        assert_memory_equal(whole.uvs, sliced.uvs, 3 * sizeof(Vec2) * whole.triangle_count);
    }
    stream_close(stream);
    device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(shared_cages_match_opensubdiv),
        UNIT_TEST(ragged_creased_cages_match_opensubdiv),
        UNIT_TEST(sheets_that_meet_match_opensubdiv),
        UNIT_TEST(a_hundred_triangles_on_one_edge_keep_it_sharp),
        UNIT_TEST(a_vertex_may_have_faces_up_to_the_limit),
        UNIT_TEST(untidy_cages_give_the_tidy_shape),
        UNIT_TEST(solids_that_touch_are_not_welded),
        UNIT_TEST(tangled_cages_stay_within_their_bounds),
        UNIT_TEST(a_crease_must_be_an_edge),
        UNIT_TEST(looks_follow_their_faces),
        UNIT_TEST(loop_splits_uvs_evenly),
        UNIT_TEST(slices_and_threads_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
