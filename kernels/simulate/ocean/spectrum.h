// How much of a sea's variance each wave has. The spectra are Phillips's as Tessendorf gives it in
// "Simulating ocean water" (2001), and JONSWAP. Shallow water lowers both by Kitaigorodskii's factor, as in
// the TMA spectrum. Lengths are in metres and times in seconds.
#pragma once

#include "kernels/maths/transcendental.h"

#define SEA_GRAVITY 9.81

typedef enum SpectrumKind { SPECTRUM_PHILLIPS, SPECTRUM_JONSWAP } SpectrumKind;

typedef struct Spectrum {
    SpectrumKind kind;
    double wind_x, wind_y; // of length 1
    double depth;          // may be infinite
    double level;          // Phillips's constant, alpha
    double peak;           // an angular frequency: g / U, or that of JONSWAP's peak
} Spectrum;

PORTABLE double shallowness(const Spectrum *spectrum, double wave_number) {
    return wave_number * spectrum->depth > 20 ? 1 : tanh_f64(wave_number * spectrum->depth);
}

PORTABLE double angular_frequency(const Spectrum *spectrum, double wave_number) {
    return sqrt(SEA_GRAVITY * wave_number * shallowness(spectrum, wave_number));
}

// The variance in a unit of area around a wave vector that is not 0. It is spread over the directions within
// a right angle of the wind's as the square of the cosine, and here the opposite vector stands for them too.
PORTABLE double spectrum_density(const Spectrum *spectrum, double x, double y) {
    const double square = x * x + y * y, wave_number = sqrt(square);
    const double along = x * spectrum->wind_x + y * spectrum->wind_y;
    const double spreading = 2 / PI * along * along / square;
    const double ratio = angular_frequency(spectrum, wave_number) / spectrum->peak;
    const double low = 1 / (ratio * ratio * ratio * ratio),
                 saturated = spectrum->level / (2 * square * square);
    if (spectrum->kind == SPECTRUM_PHILLIPS) {
        return spreading * saturated * exp_f64(-low);
    }
    const double width = ratio <= 1 ? 0.07 : 0.09, log_of_gamma = 1.1939224684724346; // of 3.3
    const double nearness = exp_f64(-(ratio - 1) * (ratio - 1) / (2 * width * width));
    return spreading * saturated * exp_f64(log_of_gamma * nearness - 1.25 * low);
}
