#include "kernels/tessellate/simplify/simplify.h"
#include "tests/unit/support/shapes.h"

static const Simplifier *simplified(Fixture *fixture, const Mesh *mesh, uint32_t target, uint32_t piece) {
    Topology *topology = fixture_alloc(fixture, 1, sizeof *topology);
    Simplifier *simplifier = fixture_alloc(fixture, 1, sizeof *simplifier);
    Arena *arena = shape_arena(fixture);
    ASSERT_OK(fixture, topology_build(fixture->stream, arena, &fixture->pool, &(DeviceMesh){.host = mesh},
                                      topology, &fixture->error));
    *simplifier = (Simplifier){.spec = {mesh, topology, target, .piece = piece, .most_work = UINT32_MAX},
                               .arena = arena,
                               .pool = &fixture->pool};
    while (simplifier->stage != SIMPLIFY_DONE) {
        ASSERT_OK(fixture, simplifier_advance(simplifier, fixture->stream, &fixture->error));
    }
    return simplifier;
}

// The first target is less than a piece, and the second is more.
static void a_mesh_of_many_pieces_stays_closed_and_about_as_true(void **state) {
    Fixture *fixture = *state;
    const Mesh *ball = shape_ball(fixture, 48, 1, 0.01F);
    for (uint32_t target = 400; target <= 2400; target += 2000) {
        const Simplifier *whole = simplified(fixture, ball, target, REDUCTION_PIECE),
                         *sliced = simplified(fixture, ball, target, 1500);
        assert_true(sliced->reduction.round > 1 || target > 1500);
        assert_in_range(sliced->made.triangle_count, 0.9 * target, target);
        assert_true(mesh_measure(&sliced->made).closed);
        assert_true(sliced->deviation.distance < 2 * whole->deviation.distance);
    }
}

static void a_first_round_in_slabs_keeps_a_mesh_closed_and_about_as_true(void **state) {
    Fixture *fixture = *state;
    const Mesh *ball = shape_ball(fixture, 48, 1, 0.01F);
    const uint32_t target = ball->triangle_count / 20;
    const Simplifier *whole = simplified(fixture, ball, target, REDUCTION_PIECE),
                     *sliced = simplified(fixture, ball, target, ball->triangle_count);
    assert_true(sliced->reduction.round > whole->reduction.round);
    assert_in_range(sliced->made.triangle_count, 0.9 * target, target);
    assert_true(mesh_measure(&sliced->made).closed);
    assert_true(sliced->deviation.distance < 1.5 * whole->deviation.distance);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_mesh_of_many_pieces_stays_closed_and_about_as_true),
        UNIT_TEST(a_first_round_in_slabs_keeps_a_mesh_closed_and_about_as_true)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
