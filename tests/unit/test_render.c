#include "kernels/render/reach.h"
#include "kernels/render/renderer.h"
#include "tests/unit/support/shapes.h"

enum { WIDTH = 43, HEIGHT = 37 };

static void srgb_follows_the_standard_and_keeps_every_byte(void **state) {
    (void)state;
    for (int byte = 0; byte < 256; byte++) {
        const double value = byte / 255.0;
        const double light = value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
        assert_float_equal(linear_of_srgb(byte), light, 1e-3 * light);
        assert_int_equal(srgb_of_linear((float)light), byte);
        assert_int_equal(srgb_of_linear(linear_of_srgb(byte)), byte);
    }
}

static uint32_t *smooth(Fixture *fixture, const Mesh *mesh) {
    uint32_t *corners = fixture_alloc(fixture, mesh->triangle_count, 3 * sizeof *corners);
    DeviceU32 made;
    ASSERT_OK(fixture, corners_build(fixture->stream, shape_arena(fixture), &(DeviceMesh){.host = mesh},
                                     &made, &fixture->error));
    DOWNLOAD(fixture->stream, corners, made, 3 * mesh->triangle_count);
    return corners;
}

static Vec3 corner_position(const Mesh *mesh, uint32_t corner) {
    return mesh->positions[mesh->triangles[corner / 3].corners[corner % 3]];
}

static Vec3 face_normal(const Mesh *mesh, uint32_t corner) {
    const Vec3 a = corner_position(mesh, corner / 3 * 3);
    return vec3_unit(vec3_cross(vec3_unit(vec3_sub(corner_position(mesh, corner / 3 * 3 + 1), a)),
                                vec3_unit(vec3_sub(corner_position(mesh, corner / 3 * 3 + 2), a))));
}

static void a_ball_of_loose_triangles_is_round_at_any_scale_and_winding(void **state) {
    Fixture *fixture = *state;
    const float radii[] = {1e-20F, 1, 1e20F};
    for (size_t radius = 0; radius < COUNT_OF(radii); radius++) {
        Mesh *mesh = shape_ball(fixture, 12, radii[radius], 0);
        for (uint32_t triangle = 0; triangle < mesh->triangle_count; triangle += 3) {
            const uint32_t *was = mesh->triangles[triangle].corners;
            mesh->triangles[triangle] = (Triangle){{was[0], was[2], was[1]}};
        }
        const uint32_t *corners = smooth(fixture, mesh);
        for (uint32_t corner = 0; corner < 3 * mesh->triangle_count; corner++) {
            const Vec3 outward = vec3_unit(corner_position(mesh, corner));
            // A facet's own normal is some 10 degrees off. Those around the poles have no area.
            if (fabsf(outward.z) < 0.9F) {
                assert_true(fabsf(vec3_dot(vec3_unit(corner_normal(corners[corner])), outward)) > 0.9995F);
            }
        }
    }
}

static void an_octahedron_keeps_its_creases(void **state) {
    Fixture *fixture = *state;
    const Mesh *mesh = shape_ball(fixture, 2, 1, 0);
    const uint32_t *corners = smooth(fixture, mesh);
    uint32_t checked = 0;
    for (uint32_t corner = 0; corner < 3 * mesh->triangle_count; corner++) {
        const Vec3 face = face_normal(mesh, corner);
        checked += vec3_dot(vec3_unit(corner_normal(corners[corner])), face) > 0.99999F;
    }
    assert_int_equal(checked, 8 * 3);
}

static void mipmaps_are_means_of_light(void **state) {
    Fixture *fixture = *state;
    Color texels[6 * 4];
    for (uint32_t texel = 0; texel < COUNT_OF(texels); texel++) {
        texels[texel] = (Color){texel % 2 ? 255 : 0, 77, 0, 255};
    }
    Material material = material_of_color((Color){255, 255, 255, 255});
    material.textures[SLOT_COLOR].image = 0;
    const Asset asset = {.material_count = 1, 1, &material, &(Image){6, 4, .texels = texels}, .unit = NULL};
    Palette palette;
    ASSERT_OK(fixture, palette_build(fixture->stream, shape_arena(fixture), &fixture->pool, &asset, &palette,
                                     &fixture->error));
    Mipmap levels[3];
    Color last;
    DOWNLOAD(fixture->stream, levels, palette.mipmaps, 3);
    DOWNLOAD(fixture->stream, &last, levels[2].texels, 1);
    assert_int_equal(levels[2].width * levels[2].height, 1);
    assert_memory_equal(&last, (&(Color){188, 77, 0, 255}), sizeof last);
}

static void reach_is_that_of_every_placed_vertex(void **state) {
    Fixture *fixture = *state;
    const Mesh *mesh = shape_confetti(fixture, 3000, 0.2F, 4);
    for (uint32_t count = 1; count <= 7; count += 3) {
        const Geometry geometry = {1, count, &mesh, shape_scatter(fixture, count, 2), .up = UP_Z};
        const TopLevel top_level = shape_top_level(fixture, mesh, TREE_WHOLE, geometry.instances, count);
        for (int turning = 0; turning < 2; turning++) {
            ReachProbe probe;
            const Shot shot = {camera_default_spec(), WIDTH, HEIGHT, {{0, 0, 0}, {1, 2, 3}}, UP_Z, turning};
            assert_true(camera_probe(&shot, &probe));
            Reach found, expected = reach_of_nothing();
            ASSERT_OK(fixture, top_level_measure_reach(fixture->stream, &fixture->pool, &top_level, &geometry,
                                                       &probe, &found, &fixture->error));
            for (uint32_t item = 0; item < count * mesh->vertex_count; item++) {
                const Transform *transform = &geometry.instances[item % count].transform;
                reach_include(&expected, &probe,
                              transform_point(transform, mesh_world_position(mesh, item / count)));
            }
            for (int side = 0; side < REACH_COUNT; side++) {
                assert_float_equal(found.sides[side], expected.sides[side], 1e-5);
            }
        }
    }
}

static Color *draw(Fixture *fixture, const TopLevel *top_level, const Look *look, const Style *style,
                   int32_t band_rows) {
    Stream *stream = fixture->stream;
    Shot shot = {.spec = camera_default_spec(), .width = WIDTH, .height = HEIGHT, .up = UP_Z};
    shot.spec.distance = 2.5;
    const Camera camera = camera_resolve(&shot, NULL, 0);
    const RenderSpec spec = {*style, WIDTH, HEIGHT, .passes = PASS_BIT(PASS_COLOR)};
    Renderer renderer;
    renderer_open(&renderer, stream, shape_arena(fixture), &spec, UINT32_MAX);
    renderer.band_rows = band_rows;
    renderer_start(&renderer, &(RenderScene){*top_level, .looks.lone = *look}, &camera);
    Color *pixels = fixture_alloc(fixture, WIDTH, HEIGHT * sizeof *pixels);
    for (Film film = {0}; film.top + film.rows < HEIGHT;) {
        film = renderer_step(&renderer, stream, stream_work_meter(stream, UINT32_MAX));
        stream_download(stream, pixels + (size_t)film.top * WIDTH, film.passes[PASS_COLOR],
                        sizeof *pixels * film.rows * WIDTH);
        ASSERT_OK(fixture, stream_finish(stream, &fixture->error));
    }
    return pixels;
}

static void pixels_do_not_depend_on_the_bands_or_the_tree(void **state) {
    Fixture *fixture = *state;
    const Mesh *mesh = shape_ball(fixture, 6, 1, 0.15F);
    const Instance *instances = shape_scatter(fixture, 5, 0.6);
    const TopLevel top_level = shape_top_level(fixture, mesh, TREE_WHOLE, instances, 5);
    const TopLevel balanced = shape_top_level(fixture, mesh, TREE_BALANCED, instances, 5);
    Look look = {0};
    ASSERT_OK(fixture, corners_build(fixture->stream, shape_arena(fixture), &(DeviceMesh){.host = mesh},
                                     &look.corners, &fixture->error));
    const Style styles[] = {{SHADING_STUDIO, EDGES_NONE, .samples = 16, .display.gain = 1},
                            {SHADING_STUDIO, EDGES_WIREFRAME, .samples = 3, .display.gain = 1},
                            {SHADING_FLAT, EDGES_OUTLINE, .samples = 1, .display.gain = 1}};
    const int32_t band_rows[] = {1, 4, 11};
    for (size_t style = 0; style < COUNT_OF(styles); style++) {
        const Color *whole = draw(fixture, &balanced, &look, &styles[style], HEIGHT);
        uint32_t covered = 0;
        for (uint32_t pixel = 0; pixel < WIDTH * HEIGHT; pixel++) {
            covered += whole[pixel].a == 255;
        }
        assert_in_range(covered, WIDTH * HEIGHT / 5, WIDTH * HEIGHT - 50);
        for (size_t rows = 0; rows < COUNT_OF(band_rows); rows++) {
            assert_memory_equal(draw(fixture, &top_level, &look, &styles[style], band_rows[rows]), whole,
                                sizeof *whole * WIDTH * HEIGHT);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(srgb_follows_the_standard_and_keeps_every_byte),
        UNIT_TEST(a_ball_of_loose_triangles_is_round_at_any_scale_and_winding),
        UNIT_TEST(an_octahedron_keeps_its_creases),
        UNIT_TEST(mipmaps_are_means_of_light),
        UNIT_TEST(reach_is_that_of_every_placed_vertex),
        UNIT_TEST(pixels_do_not_depend_on_the_bands_or_the_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
