#include "kernels/maths/transform.h"
#include "tests/unit/support/shapes.h"

enum { TRIAL_COUNT = 2000 };

static DVec3 random_of_any_size(uint64_t seed, uint32_t index) {
    return dvec3_scale(vec3_widen(random_vec3(seed, index)), pow(10, 12 * random_unit(~seed, index) - 6));
}

static void a_moved_box_is_exactly_the_box_of_its_moved_corners(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < TRIAL_COUNT; seed++) {
        const Transform sheared = {
            {random_of_any_size(seed, 0), random_of_any_size(seed, 1), random_of_any_size(seed, 2)},
            random_of_any_size(seed, 3)};
        // A quarter turn has zeros in its rows.
        const Transform transform = seed % 8 ? sheared : transform_rotation(dvec3(0, 0, 1), 90);
        const DVec3 a = random_of_any_size(seed, 4), b = random_of_any_size(seed, 5);
        DBox expected = dbox_empty();
        for (int corner = 0; corner < 8; corner++) {
            const DVec3 point = dvec3(corner & 1 ? a.x : b.x, corner & 2 ? a.y : b.y, corner & 4 ? a.z : b.z);
            expected = dbox_with_point(expected, transform_point(&transform, point));
        }
        const DBox moved = transform_box(&transform, (DBox){dvec3_min(a, b), dvec3_max(a, b)});
        assert_true(dvec3_largest(dvec3_sub(moved.min, expected.min)) == 0);
        assert_true(dvec3_largest(dvec3_sub(moved.max, expected.max)) == 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_moved_box_is_exactly_the_box_of_its_moved_corners),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
