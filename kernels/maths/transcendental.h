// exp, log, pow and trigonometry in radians, built from operations that IEEE 754 pins down, so that every
// processor gives the same bits. Each is within a few units in the last place of the true value.
// Argument reduction follows Cody and Waite, "Software Manual for the Elementary Functions", 1980.
#pragma once

#include "kernels/maths/maths.h"

#define LN_2 0x1.62e42fefa39efp-1
#define LN_2_REST 0x1.abc9e3b39803fp-56

// The number high + low, which has about twice the digits of a double.
typedef struct Extended {
    double high, low;
} Extended;

// a + b with nothing lost, where |a| >= |b| or a is 0.
PORTABLE Extended extended_sum(double a, double b) {
    const double high = a + b;
    const Extended sum = {high, b - (high - a)};
    return sum;
}

PORTABLE double power_of_two(int32_t exponent) {
    return f64_of_bits((uint64_t)(exponent + 1023) << 52);
}

// exp(x) - 1, where |x| <= ln(2) / 2.
PORTABLE double expm1_reduced(double x) {
    double series = 1;
    for (int term = 14; term >= 2; term--) {
        series = fma(series * x, 1.0 / term, 1.0);
    }
    return series * x;
}

PORTABLE double exp_extended(double high, double low) {
    if (!(fabs(high) < 750)) {
        return high < 0 ? 0 : high * INFINITY;
    }
    const double doublings = rint(high * (1 / LN_2));
    const double rest = fma(-doublings, LN_2, high) + fma(-doublings, LN_2_REST, low);
    // In two factors, since the whole may be too large or too small for an exponent.
    const int32_t half = (int32_t)doublings / 2;
    return (1 + expm1_reduced(rest)) * power_of_two(half) * power_of_two((int32_t)doublings - half);
}

PORTABLE double exp_f64(double x) {
    return exp_extended(x, 0);
}

// Of a finite x above 0. With x = m 2^e and s = (m - 1) / (m + 1), it is e ln(2) + 2 (s + s^3 / 3 + ...).
PORTABLE Extended log_extended(double x) {
    const bool tiny = x < 0x1p-1022;
    const double normal = tiny ? x * 0x1p54 : x;
    const uint64_t bits = bits_of_f64(normal);
    const double fraction = f64_of_bits((bits & 0xFFFFFFFFFFFFFULL) | bits_of_f64(1));
    const bool halved = fraction > 1.4142;
    const double m = halved ? fraction / 2 : fraction;
    const double exponent = (double)((int32_t)(bits >> 52) - 1023 + (halved ? 1 : 0) - (tiny ? 54 : 0));

    const double s = (m - 1) / (m + 1), square = s * s;
    const double s_rest = fma(-s, m - 1, (m - 1) - 2 * s) / (m + 1);
    double series = 0;
    for (int term = 25; term >= 3; term -= 2) {
        series = fma(series, square, 2.0 / term);
    }
    const double whole = exponent * LN_2;
    const double whole_rest = fma(exponent, LN_2_REST, fma(exponent, LN_2, -whole));
    const Extended head = extended_sum(whole, 2 * s);
    const Extended sum = extended_sum(head.high, series * square * s);
    return extended_sum(sum.high, sum.low + head.low + whole_rest + 2 * s_rest * (1 + square));
}

PORTABLE double log_f64(double x) {
    if (!(x > 0 && x < INFINITY)) {
        return x == 0 ? -INFINITY : x < 0 ? NAN : x;
    }
    return log_extended(x).high;
}

// A negative base needs a whole exponent.
PORTABLE double pow_f64(double base, double exponent) {
    if (exponent == 0 || base == 1) {
        return 1;
    }
    if (base < 0 && exponent != rint(exponent)) {
        return NAN;
    }
    const double size = fabs(base);
    Extended logarithm = {size == 0 ? -INFINITY : size, 0};
    if (size > 0 && size < INFINITY) {
        logarithm = log_extended(size);
    }
    const double product = logarithm.high * exponent;
    const double power =
        exp_extended(product, fma(logarithm.low, exponent, fma(logarithm.high, exponent, -product)));
    return base < 0 && exponent / 2 != rint(exponent / 2) ? -power : power;
}

// Past 2^40 the angle is first taken modulo the double nearest to a turn, which moves it by less than its own
// last place.
PORTABLE SinCos sincos_radians(double radians) {
    const double angle = fabs(radians) < 0x1p40 ? radians : fmod(radians, 2 * PI);
    const double quarters = rint(angle * (2 / PI));
    double rest = fma(-quarters, 0x1.921fb54442d18p+0, angle);
    rest = fma(-quarters, 0x1.1a62633145c07p-54, rest);
    return sincos_reduced(quarters, fma(-quarters, -0x1.f1976b7ed8fbcp-110, rest));
}

// The angle of the point (x, y), from -pi to pi.
PORTABLE double atan2_f64(double y, double x) {
    const bool steep = fabs(y) > fabs(x);
    const double rise = steep ? fabs(x) : fabs(y), run = steep ? fabs(y) : fabs(x);
    const double slope = rise == run ? (run == 0 ? 0 : 1) : rise / run;
    // Measured from the nearest of the slopes 0, 1/2 and 1, the series needs few terms.
    const double pivot = slope < 0.3 ? 0 : slope < 0.72 ? 0.5 : 1;
    const double rest = (slope - pivot) / fma(slope, pivot, 1.0);
    double series = 0;
    for (int term = 31; term >= 1; term -= 2) {
        series = fma(series, -rest * rest, 1.0 / term);
    }
    const double octant = fma(series, rest, pivot == 0 ? 0 : pivot == 1 ? PI / 4 : 0x1.dac670561bb4fp-2);
    const double quadrant = steep ? PI / 2 - octant : octant;
    const double half = x < 0 ? PI - quadrant : quadrant;
    return y < 0 ? -half : half;
}

// The other leg of a right triangle whose hypotenuse is 1.
PORTABLE double other_leg(double leg) {
    return sqrt((1 - leg) * (1 + leg));
}

PORTABLE double tanh_f64(double x) {
    const double twice = 2 * min_f64(20, fabs(x));
    const double grown = twice < LN_2 / 2 ? expm1_reduced(twice) : exp_f64(twice) - 1;
    return x < 0 ? -grown / (grown + 2) : grown / (grown + 2);
}
