// Random numbers in float64. Each is a function of a stream and a counter.
#pragma once

#include "kernels/maths/transcendental.h"
#include "kernels/maths/vector.h"

// Between 0 and 1, both left out.
PORTABLE double draw_chance(uint64_t stream, uint64_t counter) {
    return ((double)(random_bits(stream, counter) >> 12) + 0.5) * 0x1p-52;
}

// It takes two counters.
PORTABLE DVec3 draw_direction(uint64_t stream, uint64_t counter, double length) {
    const double z = 2 * draw_chance(stream, counter) - 1, across = length * sqrt(1 - z * z);
    const SinCos around = sincos_degrees(360 * draw_chance(stream, counter + 1));
    return dvec3(across * around.cos, across * around.sin, length * z);
}

// Uniform in a ball. It takes three counters.
PORTABLE DVec3 draw_in_ball(uint64_t stream, uint64_t counter, double radius) {
    return draw_direction(stream, counter, radius * pow_f64(draw_chance(stream, counter + 2), 1.0 / 3));
}
