#include "kernels/topology/weld.h"
#include "tests/unit/support/fixture.h"

enum { COUNT = 3000 };

static float lattice_coordinate(uint64_t axis, uint32_t vertex) {
    const float magnitude = (float)(random_bits(axis, vertex) % 5);
    return random_bits(axis + 3, vertex) % 2 ? -magnitude : magnitude; // both zeros among them
}

static void vertices_go_to_the_first_at_their_position(void **state) {
    Fixture *fixture = *state;
    Vec3 *points = fixture_alloc(fixture, COUNT, sizeof *points);
    uint32_t *found = fixture_alloc(fixture, COUNT, sizeof *found);
    for (uint32_t vertex = 0; vertex < COUNT; vertex++) {
        points[vertex] =
            vec3(lattice_coordinate(0, vertex), lattice_coordinate(1, vertex), lattice_coordinate(2, vertex));
    }
    DeviceVec3 positions;
    DeviceU32 firsts;
    SCRATCH_NEW(fixture->stream, positions, COUNT);
    SCRATCH_NEW(fixture->stream, firsts, COUNT);
    UPLOAD(fixture->stream, positions, points, COUNT);
    weld_vertices(fixture->stream, positions, COUNT, firsts);
    DOWNLOAD(fixture->stream, found, firsts, COUNT);
    ASSERT_OK(fixture, stream_ok(fixture->stream, &fixture->error));

    for (uint32_t vertex = 0; vertex < COUNT; vertex++) {
        uint32_t first = 0;
        while (vec3_largest(vec3_sub(points[first], points[vertex])) != 0) {
            first++;
        }
        assert_int_equal(found[vertex], first);
    }
}

static uint32_t side_vertices(const Triangle *triangles, uint32_t side) {
    const uint32_t from = triangles[side / 3].corners[side % 3];
    const uint32_t to = triangles[side / 3].corners[(side + 1) % 3];
    return min_u32(from, to) << 16 | max_u32(from, to);
}

static void sides_find_the_first_and_last_between_their_vertices(void **state) {
    Fixture *fixture = *state;
    Triangle *faces = fixture_alloc(fixture, COUNT / 3, sizeof *faces);
    uint32_t *found = fixture_alloc(fixture, 2 * COUNT, sizeof *found);
    for (uint32_t side = 0; side < COUNT; side++) {
        faces[side / 3].corners[side % 3] = (uint32_t)(random_bits(7, side) % 60);
    }
    DeviceTriangles triangles;
    DeviceU32 ends;
    SCRATCH_NEW(fixture->stream, triangles, COUNT / 3);
    SCRATCH_NEW(fixture->stream, ends, 2 * COUNT);
    UPLOAD(fixture->stream, triangles, faces, COUNT / 3);
    weld_sides(fixture->stream, triangles, COUNT / 3, ends, DEVICE_OFFSET(ends, COUNT));
    DOWNLOAD(fixture->stream, found, ends, 2 * COUNT);
    ASSERT_OK(fixture, stream_ok(fixture->stream, &fixture->error));

    for (uint32_t side = 0; side < COUNT; side++) {
        uint32_t first = side, last = side;
        for (uint32_t other = 0; other < COUNT; other++) {
            if (side_vertices(faces, other) == side_vertices(faces, side)) {
                first = min_u32(first, other);
                last = max_u32(last, other);
            }
        }
        assert_int_equal(found[side], first);
        assert_int_equal(found[COUNT + side], last);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(vertices_go_to_the_first_at_their_position),
        UNIT_TEST(sides_find_the_first_and_last_between_their_vertices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
