#include <stdlib.h>

#include "kernels/tessellate/isosurface/isosurface.h"
#include "protocol/parameters/formula.h"
#include "tests/unit/support/fixture.h"

static Mesh march_on(Fixture *fixture, Stream *stream, const IsosurfaceSpec *spec) {
    Isosurface surface;
    Arena arena = {0};
    ASSERT_OK(fixture, isosurface_prepare(&surface, spec, &fixture->error));
    while (!isosurface_count(&surface, stream, &arena) || !isosurface_build(&surface, stream, &arena)) {
    }
    Mesh mesh = {.origin = surface.origin,
                 .vertex_count = surface.vertex_count,
                 .triangle_count = (uint32_t)surface.triangle_count};
    mesh.positions = fixture_alloc(fixture, mesh.vertex_count, sizeof(Vec3));
    mesh.triangles = fixture_alloc(fixture, mesh.triangle_count, sizeof(Triangle));
    DOWNLOAD(stream, mesh.positions, surface.marching.positions, mesh.vertex_count);
    DOWNLOAD(stream, mesh.triangles, surface.marching.triangles, mesh.triangle_count);
    ASSERT_OK(fixture,
              stream_wait(stream, &fixture->error) && mesh_finish(&mesh, &fixture->pool, &fixture->error));
    arena_clear(&arena);
    return mesh;
}

static Mesh march(Fixture *fixture, IsosurfaceSpec spec) {
    spec.spacing = spec.spacing.x ? spec.spacing : dvec3(1, 1, 1);
    return march_on(fixture, fixture->stream, &spec);
}

static int by_value(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static int by_bytes(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Vec3));
}

// Every edge runs once each way, every vertex is used, and no two vertices lie at one place.
static void assert_closed(Fixture *fixture, const Mesh *mesh) {
    const size_t count = 3 * (size_t)mesh->triangle_count;
    uint64_t *forward = fixture_alloc(fixture, count, sizeof *forward);
    uint64_t *backward = fixture_alloc(fixture, count, sizeof *backward);
    uint32_t *uses = fixture_alloc(fixture, mesh->vertex_count, sizeof *uses);
    for (size_t side = 0; side < count; side++) {
        const uint64_t from = mesh->triangles[side / 3].corners[side % 3],
                       to = mesh->triangles[side / 3].corners[(side + 1) % 3];
        assert_true(from != to && from < mesh->vertex_count);
        forward[side] = from << 32 | to;
        backward[side] = to << 32 | from;
        uses[from]++;
    }
    qsort(forward, count, sizeof *forward, by_value);
    qsort(backward, count, sizeof *backward, by_value);
    for (size_t side = 0; side < count; side++) {
        assert_true(forward[side] == backward[side] && (side == 0 || forward[side] != forward[side - 1]));
    }
    Vec3 *sorted = fixture_alloc(fixture, mesh->vertex_count, sizeof *sorted);
    qsort(memcpy(sorted, mesh->positions, mesh->vertex_count * sizeof *sorted), mesh->vertex_count,
          sizeof *sorted, by_bytes);
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        assert_true(uses[vertex] >= 3 && isfinite(vec3_length(sorted[vertex])));
        assert_true(vertex == 0 || by_bytes(&sorted[vertex], &sorted[vertex - 1]) != 0);
    }
}

// Values drawn from `choices`, or else from -1 to 1, within a wall of ones.
static Array walled_noise(Fixture *fixture, const size_t shape[3], const float *choices,
                          size_t choice_count) {
    const size_t count = shape[0] * shape[1] * shape[2];
    float *samples = fixture_alloc(fixture, count, sizeof *samples);
    for (size_t at = 0; at < count; at++) {
        const size_t index[] = {at / shape[2] / shape[1], at / shape[2] % shape[1], at % shape[2]};
        samples[at] =
            choices ? choices[random_bits(count, at) % choice_count] : 2 * random_unit(count, at) - 1;
        for (int axis = 0; axis < 3; axis++) {
            samples[at] = index[axis] == 0 || index[axis] == shape[axis] - 1 ? 1 : samples[at];
        }
    }
    return (Array){DTYPE_FLOAT32, 3, {shape[0], shape[1], shape[2]}, .data = samples};
}

static bool is_crossed(uint32_t pattern, uint32_t point) {
    const uint32_t corner = point / 4, axis = point % 4;
    return axis < 3 && !(corner >> axis & 1) && (pattern >> corner ^ pattern >> (corner | 1 << axis)) & 1;
}

// The faces of the cell that a point lies in, as bits.
static uint32_t faces_at(uint32_t point) {
    uint32_t faces = 0;
    for (uint32_t axis = 0; point != CELL_CENTRE && axis < 3; axis++) {
        faces |= axis == point % 4 ? 0 : 1 << (2 * axis + (point / 4 >> axis & 1));
    }
    return faces;
}

// A side that lies in a face runs one way only, for the neighbour to pair; any other runs both ways. One side
// of the first kind leaves each crossed edge.
static void assert_case_is_sound(uint32_t pattern, const CellCase *cell) {
    uint8_t sides[32][32] = {{0}};
    assert_in_range(cell->triangle_count, 0, CELL_MAX_TRIANGLES);
    for (uint32_t side = 0; side < 3U * cell->triangle_count; side++) {
        sides[cell->points[side / 3][side % 3]][cell->points[side / 3][(side + 1) % 3]]++;
    }
    for (uint32_t from = 0; from < 32; from++) {
        uint32_t in_faces = 0;
        for (uint32_t to = 0; to < 32; to++) {
            const bool in_face = faces_at(from) & faces_at(to);
            assert_in_range(sides[from][to], 0, 1);
            assert_true(!sides[from][to] || sides[to][from] == !in_face);
            in_faces += in_face && sides[from][to];
        }
        assert_int_equal(in_faces, is_crossed(pattern, from));
    }
}

static void every_case_is_sound(void **state) {
    (void)state;
    const CaseTable *table = cell_cases();
    uint32_t number = 0;
    for (uint32_t pattern = 0; pattern < CELL_PATTERNS; pattern++) {
        assert_int_equal(table->first_case[pattern], number);
        for (uint32_t choices = 0; choices < 1U << count_ones(table->ambiguous_faces[pattern]); choices++) {
            assert_case_is_sound(pattern, &table->cases[number++]);
        }
    }
    assert_int_equal(number, CELL_CASES);
}

static void noise_gives_closed_outward_surfaces(void **state) {
    Fixture *fixture = *state;
    const size_t shapes[][3] = {{20, 21, 31}, {9, 8, 32}, {8, 9, 33}, {7, 7, 34}, {6, 9, 65}, {40, 30, 3}};
    for (size_t at = 0; at < 2 * COUNT_OF(shapes); at++) {
        const Array volume = walled_noise(fixture, shapes[at / 2], NULL, 0);
        const Mesh mesh =
            march(fixture, (IsosurfaceSpec){.volume = &(DeviceArray){.host = volume}, .zyx = at % 2});
        assert_closed(fixture, &mesh);
        assert_true(mesh_measure(&mesh).volume > 0);
    }
}

static void samples_on_the_level_or_not_finite_leave_no_hole(void **state) {
    Fixture *fixture = *state;
    const float choices[] = {-1, 0, 1, -0.0F, -2, NAN, INFINITY, -INFINITY, -1e-40F, 3e38F, -3e38F};
    for (size_t count = 2; count <= COUNT_OF(choices); count += 3) {
        const Array volume = walled_noise(fixture, (size_t[]){12, 13, 40}, choices, count);
        const Mesh mesh = march(fixture, (IsosurfaceSpec){.volume = &(DeviceArray){.host = volume}});
        assert_true(mesh.triangle_count > 1000);
        assert_closed(fixture, &mesh);
    }
}

static Formula parse(Fixture *fixture, const char *text) {
    Formula formula;
    ASSERT_OK(fixture,
              formula_parse(text, (const char *const[]){"x", "y", "z", NULL}, &formula, &fixture->error));
    return formula;
}

static void a_sphere_through_samples_is_closed(void **state) {
    Fixture *fixture = *state;
    const Formula formula = parse(fixture, "x^2 + y^2 + z^2");
    for (int above = 0; above < 2; above++) {
        const Mesh mesh = march(fixture, (IsosurfaceSpec){.formula = &formula,
                                                          .resolution = {15, 15, 15},
                                                          .origin = {-7, -7, -7},
                                                          .level = 25,
                                                          .inside_above = above});
        assert_closed(fixture, &mesh);
        assert_int_equal(mesh.vertex_count, mesh.triangle_count / 2 + 2);
        assert_float_equal(mesh_measure(&mesh).volume / (4 * PI / 3 * 125), above ? -1 : 1, 0.04);
    }
}

// Two inside samples face each other across a face, whose saddle is inside only if they are the deeper pair.
static void an_ambiguous_face_follows_its_saddle(void **state) {
    Fixture *fixture = *state;
    for (int joined = 0; joined < 2; joined++) {
        const Array volume = walled_noise(fixture, (size_t[]){3, 4, 4}, (float[]){1}, 1);
        float *samples = (float *)volume.data;
        samples[16 + 5] = samples[16 + 10] = joined ? -1.1F : -0.9F;
        const Mesh mesh = march(fixture, (IsosurfaceSpec){.volume = &(DeviceArray){.host = volume}});
        assert_closed(fixture, &mesh);
        assert_int_equal(mesh.vertex_count - mesh.triangle_count / 2,
                         joined ? 2 : 4); // Euler's characteristic
    }
}

static void a_plane_is_exact_for_every_type_far_from_the_origin(void **state) {
    Fixture *fixture = *state;
    enum { SIDE = 35, COUNT = 5 * 6 * SIDE };
    uint8_t ramp[COUNT];
    for (uint32_t at = 0; at < COUNT; at++) {
        ramp[at] = (uint8_t)(7 * (at / SIDE / 6) + 5 * (at / SIDE % 6) + 2 * (at % SIDE));
    }
    const DType types[] = {DTYPE_UINT8, DTYPE_INT16, DTYPE_UINT16, DTYPE_FLOAT32, DTYPE_FLOAT64};
    for (size_t at = 0; at < 2 * COUNT_OF(types); at++) {
        Array volume = {DTYPE_UINT8, 3, {5, 6, SIDE}, .data = ramp};
        ASSERT_OK(fixture, array_convert(&volume, types[at / 2], &fixture->pool, &fixture->error));
        const IsosurfaceSpec spec = {.volume = &(DeviceArray){.host = volume},
                                     .zyx = at % 2,
                                     .origin = {5e5, 4e6, 300},
                                     .spacing = {0.01, 0.02, 0.04},
                                     .level = 70.5};
        const DVec3 slope = spec.zyx ? dvec3(200, 250, 175) : dvec3(700, 250, 50);
        const Mesh mesh = march(fixture, spec);
        assert_true(mesh.triangle_count > 100);
        for (uint32_t side = 0; side < 3 * mesh.triangle_count; side++) {
            const uint32_t *corners = mesh.triangles[side / 3].corners;
            const DVec3 a = mesh_world_position(&mesh, corners[side % 3]),
                        b = mesh_world_position(&mesh, corners[(side + 1) % 3]),
                        c = mesh_world_position(&mesh, corners[(side + 2) % 3]);
            assert_float_equal(dvec3_dot(dvec3_sub(a, spec.origin), slope), 70.5, 1e-4);
            assert_true(dvec3_dot(dvec3_cross(dvec3_sub(b, a), dvec3_sub(c, a)), slope) > 0);
        }
    }
}

static void slices_and_threads_change_nothing(void **state) {
    Fixture *fixture = *state;
    float sparse[64] = {-1};
    for (size_t at = 1; at < COUNT_OF(sparse); at++) {
        sparse[at] = (float)at;
    }
    const Array volume = walled_noise(fixture, (size_t[]){90, 100, 33}, sparse, COUNT_OF(sparse));
    const IsosurfaceSpec spec = {.volume = &(DeviceArray){.host = volume}, .spacing = {0.1, 0.3, 0.7}};
    Device *device = device_open_cpu(
        &(DeviceOptions){.memory_limit = 4 << 20, .threads = 3, .baseline = true}, &fixture->error);
    Stream *stream = device ? stream_open(device, &fixture->error) : NULL;
    ASSERT_OK(fixture, stream);
    const Mesh whole = march(fixture, spec), sliced = march_on(fixture, stream, &spec);
    assert_int_equal(whole.triangle_count, sliced.triangle_count);
    assert_memory_equal(whole.positions, sliced.positions, whole.vertex_count * sizeof(Vec3));
    assert_memory_equal(whole.triangles, sliced.triangles, whole.triangle_count * sizeof(Triangle));
    stream_close(stream);
    device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_case_is_sound),
        UNIT_TEST(noise_gives_closed_outward_surfaces),
        UNIT_TEST(samples_on_the_level_or_not_finite_leave_no_hole),
        UNIT_TEST(a_sphere_through_samples_is_closed),
        UNIT_TEST(an_ambiguous_face_follows_its_saddle),
        UNIT_TEST(a_plane_is_exact_for_every_type_far_from_the_origin),
        UNIT_TEST(slices_and_threads_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
