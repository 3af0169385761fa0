// A sea as a sum of waves. Its eight real fields go through four complex transforms, in pairs.
#pragma once

#include "kernels/device/fft/fft.h"
#include "kernels/maths/float32.h"
#include "kernels/maths/srgb.h"
#include "kernels/simulate/chance.h"
#include "kernels/simulate/ocean/spectrum.h"

// With the height h and the displacement (u, v): h + i du/dy, u + i v, dh/dx + i dh/dy, du/dx + i dv/dy.
enum { SEA_HEIGHT, SEA_SHIFT, SEA_SLOPE, SEA_STRETCH, SEA_PAIRS };

typedef struct Sea {
    uint32_t rows, columns; // which run south and east
    double size_x, size_y;
    // For each wave vector. Of two opposite ones, that against the wind has the conjugate amplitude and the
    // negative frequency, so the sums are real and every wave runs with the wind.
    DeviceComplex amplitudes;
    DeviceF64 frequencies; // turns in a second
    DeviceComplex pairs;   // SEA_PAIRS grids
} Sea;

PORTABLE size_t sea_cell_count(const Sea *sea) {
    return (size_t)sea->rows * sea->columns;
}

// How many of its wavelengths fit the tile, going east and going north.
typedef struct SeaWave {
    int32_t east, north;
} SeaWave;

PORTABLE SeaWave sea_wave(const Sea *sea, uint32_t cell) {
    const SeaWave wave = {fft_frequency(cell % sea->columns, sea->columns),
                          -fft_frequency(cell / sea->columns, sea->rows)};
    return wave;
}

// ---- The waves.

typedef struct SeaSeeding {
    Sea sea;
    Spectrum spectrum;
    uint64_t seed;
    double period; // or 0
    double scale;  // of the variances
    uint32_t first;
} SeaSeeding;

// They depend on the wave alone, so a finer grid adds waves to the same sea.
PORTABLE uint64_t sea_chances(const SeaSeeding *args, SeaWave wave) {
    const int32_t side = wave.north > 0 || (wave.north == 0 && wave.east > 0) ? 1 : -1;
    return random_bits(args->seed,
                       (uint64_t)(uint32_t)(side * wave.north) << 32 | (uint32_t)(side * wave.east));
}

// Draws a cell's share of the variance, and leaves it in `frequencies`.
PORTABLE void ocean_weigh(const SeaSeeding *args, uint32_t index) {
    const Sea *sea = &args->sea;
    const uint32_t cell = args->first + index;
    const SeaWave wave = sea_wave(sea, cell);
    // A wave of two cells could not travel.
    const bool absent =
        cell == 0 || -2 * wave.east == (int32_t)sea->columns || 2 * wave.north == (int32_t)sea->rows;
    const double step_x = 2 * PI / sea->size_x, step_y = 2 * PI / sea->size_y;
    sea->frequencies.at[cell] =
        absent ? 0
               : spectrum_density(&args->spectrum, wave.east * step_x, wave.north * step_y) * step_x *
                     step_y / 2 * (0 - log_f64(draw_chance(sea_chances(args, wave), 0)));
}

PORTABLE void ocean_seed(const SeaSeeding *args, uint32_t index) {
    const Sea *sea = &args->sea;
    const uint32_t cell = args->first + index;
    const SeaWave wave = sea_wave(sea, cell);
    const double x = wave.east * (2 * PI / sea->size_x), y = wave.north * (2 * PI / sea->size_y);
    const double side = x * args->spectrum.wind_x + y * args->spectrum.wind_y < 0 ? -1 : 1;
    const double size = sqrt(sea->frequencies.at[cell] * args->scale);
    // The phase is drawn for the north-west corner, where every grid of this size has a sample.
    const SinCos phase = sincos_degrees(360 * draw_chance(sea_chances(args, wave), 1));
    const double frequency =
        cell == 0 ? 0 : angular_frequency(&args->spectrum, sqrt(x * x + y * y)) / (2 * PI);
    sea->amplitudes.at[cell] = complex_of((float)(size * phase.cos), (float)(side * size * phase.sin));
    sea->frequencies.at[cell] =
        side * (args->period > 0 ? rint(frequency * args->period) / args->period : frequency);
}

// ---- The sea at a time.

typedef struct SeaMoving {
    Sea sea;
    double time;
    float step_x, step_y; // between wave vectors
    float choppiness, foam_threshold;
    DeviceF32 heights, foam;
    DeviceVec2 displacements;
    DeviceVec3 normals;
    uint32_t first;
} SeaMoving;

PORTABLE void ocean_turn(const SeaMoving *args, uint32_t index) {
    const Sea *sea = &args->sea;
    const uint32_t cell = args->first + index;
    const SeaWave wave = sea_wave(sea, cell);
    const double turns = sea->frequencies.at[cell] * args->time;
    const SinCos32 turn = sincos_turns((float)(rint(turns) - turns));
    const Complex height = complex_mul(sea->amplitudes.at[cell], complex_of(turn.cos, turn.sin));
    const float x = (float)wave.east * args->step_x, y = (float)wave.north * args->step_y;
    const float chop = cell == 0 ? 0 : args->choppiness * reciprocal_root_f32(fmaf(x, x, y * y));
    const float chop_x = chop * x, chop_y = chop * y;
    Complex *pairs = sea->pairs.at + cell;
    const size_t count = sea_cell_count(sea);
    pairs[SEA_HEIGHT * count] = complex_mul(height, complex_of(1, -chop_x * y));
    pairs[SEA_SHIFT * count] = complex_mul(height, complex_of(-chop_y, chop_x));
    pairs[SEA_SLOPE * count] = complex_mul(height, complex_of(-y, x));
    pairs[SEA_STRETCH * count] = complex_mul(height, complex_of(-chop_x * x, -chop_y * y));
}

// Foam lies where the displacement squeezes the surface: its Jacobian is then small.
PORTABLE void ocean_finish(const SeaMoving *args, uint32_t index) {
    const uint32_t cell = args->first + index;
    const Complex *pairs = args->sea.pairs.at + cell;
    const size_t count = sea_cell_count(&args->sea);
    const Complex height = pairs[SEA_HEIGHT * count], shift = pairs[SEA_SHIFT * count];
    const Complex slope = pairs[SEA_SLOPE * count], stretch = pairs[SEA_STRETCH * count];
    const DVec3 normal = dvec3_cross(dvec3(1.0 + stretch.re, height.im, slope.re),
                                     dvec3(height.im, 1.0 + stretch.im, slope.im));
    const double square = dvec3_dot(normal, normal);
    const Vec2 displacement = {shift.re, shift.im};
    args->heights.at[cell] = height.re;
    args->displacements.at[cell] = displacement;
    args->normals.at[cell] = square > 0 ? dvec3_narrow(dvec3_scale(normal, 1 / sqrt(square))) : vec3(0, 0, 1);
    args->foam.at[cell] = clamp_f32(4 * (args->foam_threshold - (float)normal.z), 0, 1);
}

// ---- Its mesh has one more row and column of vertices, which repeat the first.

typedef struct SeaShaping {
    SeaMoving state;
    DeviceVec3 positions;
    DeviceColors colors;
} SeaShaping;

PORTABLE void ocean_shape(const SeaShaping *args, uint32_t index) {
    const SeaMoving *state = &args->state;
    const Sea *sea = &state->sea;
    const uint32_t vertex = state->first + index, row = vertex / (sea->columns + 1),
                   column = vertex % (sea->columns + 1);
    const uint32_t cell = row % sea->rows * sea->columns + column % sea->columns;
    const Vec2 shift = state->displacements.at[cell];
    args->positions.at[vertex] =
        vec3((float)(sea->size_x * column / sea->columns + shift.x),
             (float)(sea->size_y * (sea->rows - row) / sea->rows + shift.y), state->heights.at[cell]);
    args->colors.at[vertex] = color_of_linear(
        light_mixed(vec3(0.006F, 0.07F, 0.12F), vec3(0.85F, 0.88F, 0.9F), state->foam.at[cell]), 255);
}
