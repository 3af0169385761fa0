#include "kernels/maths/float32.h"
#include "tests/unit/support/fixture.h"

enum { TRIALS = 100000 };

static void assert_near(float found, double expected, double scale) {
    if (!(fabs(found - expected) <= 4 * 0x1p-23 * scale)) {
        fail_msg("%.9g should be %.9g", found, expected);
    }
}

static float between(float low, float high, uint64_t seed, uint64_t trial) {
    return low + (high - low) * random_unit(seed, trial);
}

static void exponentials_and_roots_agree_with_libm(void **state) {
    (void)state;
    for (uint32_t trial = 0; trial < TRIALS; trial++) {
        const double x = between(-87, 88.7F, 1, trial), near_one = between(0.5F, 2, 2, trial);
        const double wide = (float)exp(x);
        assert_near(exp_f32((float)x), exp(x), exp(x));
        assert_near(log_f32((float)wide), log(wide), fabs(log(wide)));
        assert_near(log_f32((float)near_one), log(near_one), fabs(log(near_one)));
        assert_near(pow_f32((float)near_one, 2.5F), pow(near_one, 2.5), pow(near_one, 2.5));
        assert_near(reciprocal_root_f32((float)wide), 1 / sqrt(wide), 1 / sqrt(wide));
    }
    assert_true(exp_f32(0) == 1 && exp_f32(-INFINITY) == 0 && exp_f32(89) == INFINITY && log_f32(1) == 0);
    assert_true(pow_f32(0, 2) == 0 && pow_f32(0, 0) == 1);
}

static void angles_agree_with_libm(void **state) {
    (void)state;
    for (uint32_t trial = 0; trial < TRIALS; trial++) {
        const double turns = between(-3, 3, 3, trial), x = between(-1, 1, 4, trial),
                     y = between(-1, 1, 5, trial);
        assert_near(sincos_turns((float)turns).sin, sin(2 * PI * turns), 0.5);
        assert_near(sincos_turns((float)turns).cos, cos(2 * PI * turns), 0.5);
        assert_near(atan2_f32((float)y, (float)x), atan2(y, x), fabs(atan2(y, x)));
    }
    assert_true(sincos_turns(-0.25F).sin == -1 && sincos_turns(-0.25F).cos == 0 && atan2_f32(0, 0) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exponentials_and_roots_agree_with_libm),
        cmocka_unit_test(angles_agree_with_libm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
