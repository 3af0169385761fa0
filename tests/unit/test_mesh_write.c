// The writers, and the stored form.
#include <libdeflate.h>

#include "protocol/mesh/stored.h"
#include "tests/unit/support/files.h"
#include "tests/unit/support/shapes.h"

// Laid out from docs/internals/stored-formats.md, with every section present. Stores hold such files: never
// make it anew.
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "SAMPLE: .incbin \"tests/fuzz/seeds/stored/version-1\"\n"
        "SAMPLE_END:\n"
        ".popsection");
extern const uint8_t SAMPLE[], SAMPLE_END[];

static Bytes sample_file(void) {
    return bytes_of(SAMPLE, (uintptr_t)SAMPLE_END - (uintptr_t)SAMPLE);
}

static Asset sample_asset(Fixture *fixture) {
    Asset asset;
    ASSERT_OK(fixture, stored_mesh_read(sample_file(), &fixture->pool, &asset, &fixture->error));
    return asset;
}

static void version_1_opens(void **state) {
    const Asset asset = sample_asset(*state);
    const Mesh mesh = asset.mesh;
    assert_int_equal(mesh.vertex_count, 5);
    assert_int_equal(mesh.triangle_count, 3);
    assert_memory_equal(mesh.triangles, ((uint32_t[]){0, 1, 2, 0, 2, 3, 0, 1, 4}), 3 * sizeof(Triangle));
    assert_true(dvec3_largest(dvec3_sub(mesh_world_bounds(&mesh).max, dvec3(500002, 4000001, 3))) == 0);
    assert_int_equal(mesh.polygon_count, 2);
    assert_int_equal(mesh.polygon_vertices[mesh.polygon_starts[2] - 1], 4);
    assert_int_equal(mesh.vertex_colors[4].b, 19);
    assert_int_equal(mesh.triangle_colors[2].r, 109);
    assert_true(mesh.uvs[8].y == 17 / 16.0F);
    assert_int_equal(mesh.triangle_materials[2], NO_MATERIAL);
    assert_int_equal(material_srgb(&asset.materials[0]).g, 2);
    assert_int_equal(asset.materials[mesh.triangle_materials[0]].textures[SLOT_COLOR].image, 0);
    assert_true(asset.images[0].width == 2 && asset.images[0].height == 1);
    assert_int_equal(asset.images[0].texels[1].a, 208);
    assert_string_equal(mesh.parts[1].name, "t\xC3\xBCr");
    assert_int_equal(mesh.parts[1].first_triangle, 2);
    assert_string_equal(asset.unit, "millimeter");
    assert_string_equal(asset.warnings[0], "a warning");
    assert_int_equal(mesh.up, UP_Z);
}

static void damage_to_the_stored_form_is_noticed(void **state) {
    Fixture *fixture = *state;
    const size_t size = sample_file().size;
    uint8_t *data = memcpy(fixture_alloc(fixture, size, 1), SAMPLE, size);
    Asset asset;
    for (size_t at = 0; at < size; at++) {
        assert_false(stored_mesh_read(bytes_of(data, at), &fixture->pool, &asset, &fixture->error));
        data[at] ^= 4;
        assert_false(stored_mesh_read(bytes_of(data, size), &fixture->pool, &asset, &fixture->error));
        data[at] ^= 4;
    }
    enum { VERSION_AT = 8, FIRST_TRIANGLE_AT = 144 };
    data[FIRST_TRIANGLE_AT] = 5;
    memcpy(data + size - 4, &(uint32_t){libdeflate_crc32(0, data, size - 4)}, 4);
    ASSERT_FAILS(fixture, stored_mesh_read(bytes_of(data, size), &fixture->pool, &asset, &fixture->error),
                 ERROR_UNREADABLE, "out of range");
    data[VERSION_AT] = 3;
    ASSERT_FAILS(fixture, stored_mesh_read(bytes_of(data, size), &fixture->pool, &asset, &fixture->error),
                 ERROR_UNSUPPORTED, "version 3");
}

static void format_2_keeps_all_and_skips_unknown_sections(void **state) {
    enum { DECODED_SIZE_AT = 16, HEADER = 32, NEW_SECTION = 32 };
    Fixture *fixture = *state;
    const Asset asset = sample_asset(fixture);
    const Bytes file = file_stored(fixture, &asset);
    const uint64_t size = file.size + NEW_SECTION;
    uint8_t *newer = memset(fixture_alloc(fixture, size, 1), 0, size);
    memcpy(newer, file.data, HEADER);
    memcpy(newer + DECODED_SIZE_AT, &size, sizeof size);
    memcpy(newer + HEADER, "unknown\0\5", sizeof "unknown\0\5");
    memcpy(newer + HEADER + NEW_SECTION, file.data + HEADER, file.size - HEADER);
    memcpy(newer + size - 4, &(uint32_t){libdeflate_crc32(0, newer, size - 4)}, 4);
    Asset again;
    ASSERT_OK(fixture, stored_mesh_read(bytes_of(newer, size), &fixture->pool, &again, &fixture->error));
    assert_same_triangles(&again.mesh, &asset.mesh);
    assert_memory_equal(again.materials, asset.materials, sizeof(Material));
    assert_true(bytes_equal(file_stored(fixture, &again), file));
    for (size_t length = 0; length < size; length++) {
        assert_false(stored_mesh_read(bytes_of(newer, length), &fixture->pool, &again, &fixture->error));
    }
}

static void every_format_reads_back_exactly(void **state) {
    const Mesh *ball = shape_ball(*state, 20, 3, 0.2F);
    for (Format format = FORMAT_STL; format <= FORMAT_GLB; format++) {
        const Mesh again = file_read(*state, file_written(*state, ASSET_OF(ball), format)).mesh;
        assert_same_triangles(&again, ball);
    }
}

static void all_but_stl_keep_survey_coordinates(void **state) {
    Mesh *ball = shape_ball(*state, 6, 1, 0.2F);
    ball->origin = dvec3(500000.123, 4000000.456, 300.789);
    for (Format format = FORMAT_PLY; format <= FORMAT_GLB; format++) {
        const Mesh again = file_read(*state, file_written(*state, ASSET_OF(ball), format)).mesh;
        const DVec3 miss = dvec3_sub(mesh_world_position(&again, again.triangles[7].corners[1]),
                                     mesh_world_position(ball, ball->triangles[7].corners[1]));
        assert_true(dvec3_largest(miss) < 1e-6);
    }
}

static void ply_keeps_polygons_and_colors(void **state) {
    const Asset asset = sample_asset(*state),
                read = file_read(*state, file_written(*state, &asset, FORMAT_PLY));
    const Mesh mesh = asset.mesh, again = read.mesh;
    assert_same_triangles(&again, &mesh);
    assert_int_equal(again.polygon_count, 2);
    assert_memory_equal(again.vertex_colors, mesh.vertex_colors, 5 * sizeof(Color));
    assert_memory_equal(&again.triangle_colors[2], &mesh.triangle_colors[2], sizeof(Color));
}

static void obj_keeps_polygons_parts_and_uvs(void **state) {
    const Asset asset = sample_asset(*state),
                read = file_read(*state, file_written(*state, &asset, FORMAT_OBJ));
    const Mesh mesh = asset.mesh, again = read.mesh;
    assert_same_triangles(&again, &mesh);
    assert_int_equal(again.polygon_count, 2);
    assert_string_equal(again.parts[1].name, mesh.parts[1].name);
    assert_memory_equal(&again.uvs[6], &mesh.uvs[6], 3 * sizeof(Vec2));
    assert_int_equal(again.vertex_colors[4].b, 19);
}

static void glb_keeps_parts_colors_and_textures(void **state) {
    const Asset asset = sample_asset(*state),
                read = file_read(*state, file_written(*state, &asset, FORMAT_GLB));
    const Mesh mesh = asset.mesh, again = read.mesh;
    assert_same_triangles(&again, &mesh);
    assert_string_equal(again.parts[1].name, mesh.parts[1].name);
    assert_memory_equal(&again.vertex_colors[again.triangles[2].corners[2]], &mesh.vertex_colors[4],
                        sizeof(Color));
    assert_memory_equal(again.uvs, mesh.uvs, 6 * sizeof(Vec2));
    assert_int_equal(again.triangle_materials[2], NO_MATERIAL);
    const Image *texture =
        &read.images[read.materials[again.triangle_materials[0]].textures[SLOT_COLOR].image];
    assert_memory_equal(texture->texels, asset.images[0].texels, 2 * sizeof(Color));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(version_1_opens),
        UNIT_TEST(damage_to_the_stored_form_is_noticed),
        UNIT_TEST(format_2_keeps_all_and_skips_unknown_sections),
        UNIT_TEST(every_format_reads_back_exactly),
        UNIT_TEST(all_but_stl_keep_survey_coordinates),
        UNIT_TEST(ply_keeps_polygons_and_colors),
        UNIT_TEST(obj_keeps_polygons_parts_and_uvs),
        UNIT_TEST(glb_keeps_parts_colors_and_textures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
