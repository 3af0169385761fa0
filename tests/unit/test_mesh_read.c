// The readers of STL, OBJ, PLY and OFF. tests/api has real files, zips, 3MF and the importer's formats.
#include "protocol/archives/zip_writer.h"
#include "protocol/mesh/read.h"
#include "protocol/mesh/stl/stl.h"
#include "tests/unit/support/files.h"
#include "tests/unit/support/shapes.h"

// Every file here means the rectangle from (0, 0, 0) to (1.5, 2, 0).
#define CORNERS "0 0 0\n1.5 0 0\n1.5 2 0\n0 2 0\n"
#define OBJ_VERTICES "v 0 0 0\nv 1.5 0 0\nv 1.5 2 0\nv 0 2 0\n"
#define FACET(b, c) \
    "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex " b "\nvertex " c "\nendloop\nendfacet\n"
#define FACETS FACET("1.5 0 0", "1.5 2 0") FACET("1.5 2 0", "0 2 0")
#define PLY_START "ply\nformat ascii 1.0\n"
#define PLY_VERTICES "element vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
#define PLY_FACE "element face 1\nproperty list uchar int vertex_indices\n"
#define PLY_HEADER PLY_START PLY_VERTICES PLY_FACE "end_header\n"

static const char *const RECTANGLES[] = {
    "solid a name\n" FACETS "endsolid a name\n",
    "solid\n" FACETS,
    FACETS "endsolid",
    "solid x facet normal -1.#IND 0 0 outer loop vertex 0 0 0 vertex +1,5E+000 0 0 vertex 1.5 2 0 vertex 0 2 "
    "0 "
    "endloop endfacet endsolid",
    OBJ_VERTICES "f 1 2 3 4",
    OBJ_VERTICES "vt 0 0\nvn 0 0 1\ns off\nf 1/1/1 2//1 3/1 # one\nf -4 -2 \\\n-1\n",
    "f 1 2 3\nf 1.0 3.0 4.0\n" OBJ_VERTICES,
    "Exported for printing\n" OBJ_VERTICES "v 1e6 1e6 1e6\nf 1 2\nl 1 2\nf\t1 2 3 4 \n\x1A",
    PLY_HEADER CORNERS "4 0 1 2 3\n",
    PLY_START "Made by a script\n" PLY_FACE PLY_VERTICES "end_header\n4 0 1 2 3\n\n" CORNERS,
    PLY_START PLY_VERTICES
    "element edge 1\nproperty int a\nelement tristrips 1\nproperty list int int vertex_index\n"
    "end_header\n" CORNERS "7\n7 0 1 2 -1 0 2 3\n",
    "# from a file with an FBXHeaderExtension\n" OBJ_VERTICES "f 1 2 3 4\n",
    "OFF\n4 1 0\n" CORNERS "4 0 1 2 3\n",
    "# a comment\nOFF4 2 0\n" CORNERS "3 0 1 2 255 0 0\n3 0 2 3 # blank\n",
};

static const struct {
    const char *file;
    ErrorCode code;
    const char *words;
} REFUSALS[] = {
    {"", ERROR_UNSUPPORTED, "empty"},
    {"hello", ERROR_UNSUPPORTED, "not a mesh file"},
    {"<!DOCTYPE html><html>", ERROR_UNSUPPORTED, "web page"},
    {OBJ_VERTICES, ERROR_UNSUPPORTED, "point cloud"},
    {OBJ_VERTICES "surf 0 1 0 1 1 2 3 4\n", ERROR_UNSUPPORTED, "NURBS"},
    {"solid\nendsolid\n", ERROR_INVALID, "no triangles"},
    {"solid\n" FACET("1 0 0", "nan 0 0"), ERROR_INVALID, "line 6: the vertex (nan, 0, 0) has a NaN"},
    {"solid\n" FACET("1 0 0", "1.#INF 0 0"), ERROR_UNREADABLE, "line 6: expected a number, found \"1.#INF\""},
    {"solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0", ERROR_UNREADABLE, "truncated"},
    {"v 0 0 1e39\n", ERROR_INVALID, "out of range"},
    {OBJ_VERTICES "f 1 2 5\nf 1 2 3\n", ERROR_INVALID, "line 5: vertex index 5 is out of range"},
    {OBJ_VERTICES "f 0 1 2\n", ERROR_INVALID, "numbered from 1"},
    {OBJ_VERTICES "f 1 2 -5\n", ERROR_INVALID, "index -5"},
    {OBJ_VERTICES "f 1 2 4294967299\n", ERROR_INVALID, "index 4294967299"},
    {OBJ_VERTICES "f 1 2 3\nf 1 2", ERROR_UNREADABLE, "truncated"},
    {PLY_HEADER CORNERS "3 0 1 4\n", ERROR_INVALID, "line 14: face 0 of 1: vertex index 4"},
    {PLY_HEADER CORNERS "4 0 1 2", ERROR_UNREADABLE, "truncated"},
    {PLY_START PLY_VERTICES, ERROR_UNREADABLE, "end_header"},
    {PLY_START PLY_VERTICES
     "element face 4000000000\nproperty list uchar int vertex_indices\nend_header\n" CORNERS,
     ERROR_UNREADABLE, "cannot hold"},
    {"OFF\n400000000 1 0\n" CORNERS, ERROR_UNREADABLE, "cannot hold"},
    {"OFF\n4 1 0\n" CORNERS "3 0 1 -1\n", ERROR_INVALID, "line 7: vertex index -1"},
};

static Mesh read_text(Fixture *fixture, const char *text) {
    return file_read(fixture, bytes_of_text(text)).mesh;
}

typedef struct Spelling {
    const char *mark, *line_end;
    bool upper_case, utf16;
} Spelling;

static Bytes respelled(Fixture *fixture, const char *text, Spelling spelling) {
    char *start = fixture_alloc(fixture, strlen(text) + 1, 4), *end = stpcpy(start, spelling.mark);
    for (; *text; text++) {
        const char letter[] = {
            spelling.upper_case && *text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text, 0};
        for (const char *at = *text == '\n' ? spelling.line_end : letter; *at; at++) {
            *end = *at;
            end += spelling.utf16 ? 2 : 1;
        }
    }
    return bytes_of(start, end - start);
}

static void every_spelling_gives_the_same_mesh(void **state) {
    static const Spelling SPELLINGS[] = {{"", "\n", false, false},
                                         {"", "\r", true, false},
                                         {"\xEF\xBB\xBF", "\r\n", false, false},
                                         {"\xFF\xFE", "\r\n", false, true}};
    Vec3 corners[] = {{0, 0, 0}, {1.5F, 0, 0}, {1.5F, 2, 0}, {0, 0, 0}, {1.5F, 2, 0}, {0, 2, 0}};
    const Mesh *expected = shape_soup(*state, corners, 2);
    for (size_t row = 0; row < COUNT_OF(RECTANGLES); row++) {
        for (size_t way = 0; way < COUNT_OF(SPELLINGS); way++) {
            const Mesh mesh = file_read(*state, respelled(*state, RECTANGLES[row], SPELLINGS[way])).mesh;
            assert_same_triangles(&mesh, expected);
            assert_true(mesh.bounds.max.x == 1.5F && mesh.bounds.max.y == 2 && mesh.bounds.max.z == 0);
        }
    }
}

static void bad_files_are_refused_with_the_cause(void **state) {
    Fixture *fixture = *state;
    for (size_t row = 0; row < COUNT_OF(REFUSALS); row++) {
        ASSERT_FAILS(fixture, file_try(fixture, bytes_of_text(REFUSALS[row].file), &(Asset){0}),
                     REFUSALS[row].code, REFUSALS[row].words);
    }
}

static void no_truncation_of_a_binary_file_goes_unsaid(void **state) {
    Fixture *fixture = *state;
    Mesh mesh = *shape_confetti(fixture, 5, 1, 1);
    for (Format format = FORMAT_STL; format <= FORMAT_PLY; format++) {
        const Bytes file = file_written(fixture, ASSET_OF(&mesh), format);
        for (size_t size = 0; size < file.size; size++) {
            Asset asset;
            if (file_try(fixture, bytes_of(file.data, size), &asset)) { // an STL that ends with a whole facet
                assert_true(format == FORMAT_STL && strstr(asset.warnings[0], "truncated"));
                continue;
            }
            assert_true(fixture->error.code == ERROR_UNREADABLE || fixture->error.code == ERROR_UNSUPPORTED);
        }
    }
}

static void a_binary_stl_may_have_any_title_and_no_count(void **state) {
    static const char *const TITLES[] = {"solid x\nfacet", "ply\n", "PK\x03\x04", "\xFF\xFE", "{",
                                         "glTF",           "LASF"};
    const Mesh *model = shape_confetti(*state, 700, 1, 2);
    const Bytes file = file_written(*state, ASSET_OF(model), FORMAT_STL);
    uint8_t *data = (uint8_t *)file.data;
    for (size_t row = COUNT_OF(TITLES); row-- > 0;) {
        memcpy(data, TITLES[row], strlen(TITLES[row]) + 1);
        const Mesh mesh = file_read(*state, file).mesh;
        assert_same_triangles(&mesh, model);
        assert_memory_equal(&mesh.bounds, &model->bounds, sizeof mesh.bounds);
    }
    memset(data + STL_TITLE_SIZE, 0, sizeof(uint32_t));
    const Asset asset = file_read(*state, file);
    assert_same_triangles(&asset.mesh, model);
    assert_int_equal(asset.warning_count, 1);
}

static void a_text_stl_may_have_nuls_in_its_name(void **state) {
    char file[STL_HEADER_SIZE + sizeof "\n" FACETS] = "solid converted";
    memcpy(file + STL_HEADER_SIZE, "\n" FACETS, sizeof "\n" FACETS);
    const Mesh mesh = file_read(*state, bytes_of(file, sizeof file)).mesh;
    assert_int_equal(mesh.triangle_count, 2);
    assert_string_equal(mesh.parts[0].name, "converted");
}

// The bulk paths must hand over at the very row that is wrong.
static void a_fault_deep_in_a_binary_file_is_located(void **state) {
    Fixture *fixture = *state;
    Mesh *model = shape_confetti(fixture, 700, 1, 3);
    model->positions[3 * 601 + 1].y = NAN;
    ASSERT_FAILS(fixture, file_try(fixture, file_written(fixture, ASSET_OF(model), FORMAT_STL), &(Asset){0}),
                 ERROR_INVALID, "triangle 601 at byte 30134");
    assert_int_equal(
        file_read(fixture, file_written(fixture, ASSET_OF(model), FORMAT_PLY)).mesh.triangle_count, 699);
    model->positions[3 * 601 + 1].y = 0;
    model->triangles[333].corners[2] = 2100;
    ASSERT_FAILS(fixture, file_try(fixture, file_written(fixture, ASSET_OF(model), FORMAT_PLY), &(Asset){0}),
                 ERROR_INVALID, "face 333 of 700: vertex index 2100");
}

static void limits_refuse_before_memory_is_taken(void **state) {
    Fixture *fixture = *state;
    Limits limits = DEFAULT_LIMITS;
    limits.max_triangles = 699;
    const Mesh *model = shape_confetti(fixture, 700, 1, 4);
    for (Format format = FORMAT_STL; format <= FORMAT_GLB; format++) {
        Pool pool = {0};
        ASSERT_FAILS(fixture,
                     mesh_read(file_written(fixture, ASSET_OF(model), format), &limits, &pool, &(Asset){0},
                               &fixture->error),
                     ERROR_TOO_LARGE, "max-triangles");
        assert_true(format == FORMAT_OBJ || pool.bytes < 2000); // a GLB's JSON; its mesh would take 34 kB
        pool_clear(&pool);
    }
}

static void survey_coordinates_keep_their_millimetres(void **state) {
    const Mesh mesh =
        read_text(*state, "v 0 0 0\nv 500000.001 4000000.002 300.003\nv 500010.004 4000000.005 300\n"
                          "v 500000 4000010.006 301\nf 2 3 4\n");
    const DVec3 miss = dvec3_sub(mesh_world_position(&mesh, 1), dvec3(500000.001, 4000000.002, 300.003));
    assert_true(dvec3_largest(miss) < 1e-6);
}

static void assert_color(Color color, uint32_t rgba) {
    assert_int_equal((uint32_t)color.r << 24 | color.g << 16 | color.b << 8 | color.a, rgba);
}

static void colors_are_read_on_either_scale(void **state) {
    Mesh mesh = read_text(*state, "v 0 0 0 1 0.2 0\nv 1 0 0 255 51 0\nv 0 1 0\nf 1 2 3\n");
    assert_color(mesh.vertex_colors[0], 0xFF3300FF);
    assert_color(mesh.vertex_colors[1], 0xFF3300FF);
    assert_color(mesh.vertex_colors[2], 0);
    mesh = read_text(*state, "OFF\n4 2 0\n" CORNERS "4 0 1 2 3 1.0 0.2 0\n3 0 1 2 0 0 255 128\n");
    assert_color(mesh.triangle_colors[1], 0xFF3300FF);
    assert_color(mesh.triangle_colors[2], 0x0000FF80);
}

static void parts_keep_their_names_and_ranges(void **state) {
    const Mesh mesh =
        read_text(*state, OBJ_VERTICES "f 1 2 3\no empty\no T\xC3\xBCr #1\ng default\nf 1 2 3 4\n"
                                       "g T\xFCr\nf 1 2 3\ng T\xFCr\nf 1 1 1\n");
    assert_int_equal(mesh.part_count, 3);
    assert_string_equal(mesh.parts[0].name, "");
    assert_string_equal(mesh.parts[1].name, "T\xC3\xBCr #1");
    assert_string_equal(mesh.parts[2].name, "T?r");
    assert_int_equal(mesh.parts[2].first_triangle, 3);
    assert_int_equal(mesh.parts[2].triangle_count, 2);
}

static void an_obj_material_becomes_gltfs(void **state) {
    Fixture *fixture = *state;
    static const uint8_t PIXEL[] = {
        137, 80, 78, 71, 13, 10, 26,  10,  0,   0,  0, 13, 73, 72, 68, 82, 0,  0,   0,   1,   0,  0,  0,
        1,   8,  0,  0,  0,  0,  58,  126, 155, 85, 0, 0,  0,  10, 73, 68, 65, 84,  120, 156, 99, 96, 0,
        0,   0,  2,  0,  1,  72, 175, 164, 113, 0,  0, 0,  0,  73, 69, 78, 68, 174, 66,  96,  130};
    const Bytes files[] = {bytes_of_text("mtllib a.mtl\n" OBJ_VERTICES
                                         "vt 0 0\nvn 0 3 4\nusemtl m\nf 1/1/1 2/1/1 3/1/1 4/1/1\n"),
                           bytes_of_text("newmtl m\nNs 30\nPm 0.25\nd 0.5\nTr 0\nKe 0 1 0\n"
                                         "map_Kd -blendu on -o 0.5 -s 3 2 1 -mm 0 1 -clamp on 1 a.png\n"),
                           bytes_of(PIXEL, sizeof PIXEL)};
    Output output = {.pool = &fixture->pool};
    ZipWriter zip = {.output = &output};
    zip_writer_add(&zip, "a.obj", &files[0], 1, output_write);
    zip_writer_add(&zip, "a.mtl", &files[1], 1, output_write);
    zip_writer_add(&zip, "1 a.png", &files[2], 1, output_write);
    Bytes upload;
    ASSERT_OK(fixture,
              zip_writer_finish(&zip, &fixture->error) && output_join(&output, &upload, &fixture->error));
    const Asset asset = file_read(fixture, upload);
    const Material *material = asset.materials;
    const Texture *map = &material->textures[SLOT_COLOR];
    assert_int_equal(asset.warning_count, 0);
    assert_true(material->roughness == 0.5F && material->metallic == 0.25F && material->opacity == 0.5F);
    assert_true(material->alpha_mode == ALPHA_BLEND && material->emission.y > 0.99F && !material->color_only);
    assert_true(map->image == 0 && map->origin.x == 0.5F && map->origin.y == 0 && map->wrap_u == WRAP_CLAMP);
    assert_true(map->along_u.x == 3 && map->along_v.y == 2);
    assert_true(asset.mesh.normals_by_corner && fabsf(asset.mesh.normals[5].z - 0.8F) < 1e-6F);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_spelling_gives_the_same_mesh),
        UNIT_TEST(bad_files_are_refused_with_the_cause),
        UNIT_TEST(no_truncation_of_a_binary_file_goes_unsaid),
        UNIT_TEST(a_binary_stl_may_have_any_title_and_no_count),
        UNIT_TEST(a_text_stl_may_have_nuls_in_its_name),
        UNIT_TEST(a_fault_deep_in_a_binary_file_is_located),
        UNIT_TEST(limits_refuse_before_memory_is_taken),
        UNIT_TEST(survey_coordinates_keep_their_millimetres),
        UNIT_TEST(colors_are_read_on_either_scale),
        UNIT_TEST(parts_keep_their_names_and_ranges),
        UNIT_TEST(an_obj_material_becomes_gltfs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
