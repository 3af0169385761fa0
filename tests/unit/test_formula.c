#include <stdio.h>

#include "protocol/parameters/formula.h"
#include "tests/unit/support/fixture.h"

static const char *const VARIABLES[] = {"x", "y", NULL};

static double value_of(Fixture *fixture, const char *text, double x, double y) {
    Formula formula;
    ASSERT_OK(fixture, formula_parse(text, VARIABLES, &formula, &fixture->error));
    return formula_evaluate(&formula, (double[]){x, y});
}

static void assert_refused(Fixture *fixture, const char *text, const char *words) {
    Formula formula;
    ASSERT_FAILS(fixture, formula_parse(text, VARIABLES, &formula, &fixture->error), ERROR_INVALID, words);
}

static void operators_bind_as_in_mathematics(void **state) {
    const struct {
        const char *text;
        double value;
    } cases[] = {
        {"1 + 2 * x", 7},
        {"x - y - 1", -2},
        {"24 / x / y", 2},
        {"-x^2", -9},
        {"(-x)^3", -27},
        {"2^x^2", 512},
        {"y**-1", 0.25},
        {"2 * -x + +y", -2},
        {"\t.5e1 +\n1.", 6},
        {"min(y, 9, x) + max(x, y)", 7},
        {"sqrt(x*x + pow(y, 2))", 5},
        {"mod(-1, x) + mod(7, y)", 5},
        {"floor(-x / 2) * ceil(x / 2) * sign(-y) + abs(-1)", 5},
        {"cos(pi) + log(e)", 0},
        {"(x+512)^2 + (y+512)^4 * (x+512)", 515.0 * 515 + 516.0 * 516 * 516 * 516 * 515},
        {"\uFEFF 2\u00A0\u00D7 x \u2212 y \u00F7 1\r\n", 2},
        {"0^0", 1},
        {"1 / 0", INFINITY},
        {"exp(1000)", INFINITY},
        {"exp(-1000) + 0^0.5 + atan2(0, 0)", 0},
        {"log(0)", -INFINITY},
        {"(-2)^65", -0x1p65},
        {"tanh(-1e300)", -1},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        const double value = value_of(*state, cases[at].text, 3, 4);
        if (value != cases[at].value) {
            fail_msg("%s gave %.17g", cases[at].text, value);
        }
    }
}

static void what_is_undefined_is_one_nan(void **state) {
    const char *const cases[] = {"sqrt(-1)",    "-(0/0)",      "log(-1)",     "(-8)^(1/3)",    "asin(2)",
                                 "min(0/0, 1)", "min(1, 0/0)", "max(0/0, 1)", "max(1, 0/0)",   "sin(1/0)",
                                 "exp(0/0)",    "tanh(0/0)",   "mod(1, 0)",   "atan2(1, 0/0)", "(0/0)^0.5"};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_int_equal(bits_of_f64(value_of(*state, cases[at], 0, 0)), 0x7FF8000000000000ULL);
    }
}

static double draw(uint64_t seed, uint64_t counter, double low, double high) {
    return low + (high - low) * (double)(random_bits(seed, counter) >> 11) * 0x1p-53;
}

static void assert_near(const char *text, double x, double value, long double truth, double places) {
    const double last_place = nextafter(fabs((double)truth), INFINITY) - fabs((double)truth);
    if (!(fabsl(value - truth) <= places * last_place)) {
        fail_msg("%s at %.17g is off by %.1Lf last places", text, x, fabsl(value - truth) / last_place);
    }
}

static void functions_are_within_a_few_last_places_of_libm(void **state) {
    Fixture *fixture = *state;
    const struct {
        const char *text;
        long double (*truth)(long double);
        double low_power, high_power; // of two, for the size of x
        bool both_signs;
    } cases[] = {
        {"exp(x)", expl, -30, 9.46, true}, {"log(x)", logl, -1070, 1023, false},
        {"log(x)", logl, -1, 1, false},    {"sin(x)", sinl, -30, 39, true},
        {"cos(x)", cosl, -30, 39, true},   {"tan(x)", tanl, -30, 39, true},
        {"asin(x)", asinl, -9, 0, true},   {"acos(x)", acosl, -9, 0, true},
        {"atan(x)", atanl, -9, 9, true},   {"tanh(x)", tanhl, -9, 6, true},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        Formula formula;
        ASSERT_OK(fixture, formula_parse(cases[at].text, VARIABLES, &formula, &fixture->error));
        for (uint64_t trial = 0; trial < 50000; trial++) {
            const double size = exp2(draw(at, trial, cases[at].low_power, cases[at].high_power));
            const double x = cases[at].both_signs && trial % 2 ? -size : size;
            assert_near(cases[at].text, x, formula_evaluate(&formula, (double[]){x, 0}), cases[at].truth(x),
                        4);
        }
    }
    for (uint64_t trial = 0; trial < 50000; trial++) {
        const double a = draw(1, trial, -9, 9), b = draw(2, trial, -100, 100);
        assert_near("atan2", a, atan2_f64(a, b / 10), atan2l(a, b / 10), 4);
        assert_near("pow", a, pow_f64(exp2(a), b), powl(exp2(a), b), 4);
    }
    assert_true(fabs(value_of(fixture, "sin(x)^2 + cos(x)^2", 1e300, 0) - 1) < 1e-15);
}

static void a_syntax_error_gives_its_position(void **state) {
    const char *const cases[][2] = {
        {"", "position 0: expected a number, a name or '(', but the formula ends"},
        {"x + * y", "position 4: expected a number, a name or '(', not '*'"},
        {"(x + y", "position 6: expected an operator or ')'"},
        {"x + y)", "position 5: expected an operator, not ')'"},
        {"2x", "position 1: two operands in a row"},
        {"(x 512)^2", "%2B"},
        {"1e 3", "%2B"},
        {"x * z", "position 4: unknown name 'z'; the names are x, y, pi, e, abs()"},
        {"sin x", "position 4: expected '('"},
        {"1 + sin(x, y)", "position 4: sin takes 1 argument, not 2"},
        {"max(x)", "max takes at least 2 arguments, not 1"},
        {"x\xC2\xB2", "position 1: expected an operator, not a character outside printable ASCII"},
        {"x \u2212 \u00D7", "position 4: expected a number, a name or '(', not '*'"},
        {"1e999", "too large"},
        {".", "expected a number"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_refused(*state, cases[at][0], cases[at][1]);
    }
}

// `before` repeated, which may hold a %d for its count, then x, then `after` repeated.
static const char *repeat(Fixture *fixture, const char *before, const char *after, int times) {
    char *text = fixture_alloc(fixture, (size_t)times + 1, 32), *end = text;
    for (int time = 0; time < times; time++) {
        end += sprintf(end, before, time);
    }
    end = stpcpy(end, "x");
    for (int time = 0; time < times; time++) {
        end = stpcpy(end, after);
    }
    return text;
}

static void length_and_depth_have_limits(void **state) {
    Fixture *fixture = *state;
    assert_true(value_of(fixture, repeat(fixture, "1+(", ")", FORMULA_MAX_DEPTH - 1), 1, 0) ==
                FORMULA_MAX_DEPTH);
    assert_true(value_of(fixture, repeat(fixture, "1+", "", 499), 1, 0) == 500);
    assert_refused(fixture, repeat(fixture, "(", ")", 4000), "nested too deeply");
    assert_refused(fixture, repeat(fixture, "-", "", 4000), "nested too deeply");
    assert_refused(fixture, repeat(fixture, "x+x*(", ")", 30), "nested too deeply");
    assert_refused(fixture, repeat(fixture, "1+", "", 500), "too long");
    assert_refused(fixture, repeat(fixture, "%d+", "", 200), "too many different numbers");
    assert_refused(fixture, repeat(fixture, " ", "", FORMULA_MAX_TEXT), "characters are too many");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(operators_bind_as_in_mathematics),
        UNIT_TEST(what_is_undefined_is_one_nan),
        UNIT_TEST(functions_are_within_a_few_last_places_of_libm),
        UNIT_TEST(a_syntax_error_gives_its_position),
        UNIT_TEST(length_and_depth_have_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
