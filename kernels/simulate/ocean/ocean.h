// A tile of wind-driven sea, after Tessendorf. It has no state: each wave only turns at its own frequency.
#pragma once

#include "kernels/simulate/ocean/sea.h"
#include "kernels/simulate/sheet.h"

typedef struct Ocean {
    SeaMoving state; // the caller sets the sea's counts and sizes, `choppiness` and `foam_threshold`
    Spectrum spectrum;
    uint64_t seed;
    double period;             // after which the sea repeats, or 0
    double significant_height; // NaN for the spectrum's own, until the waves are drawn

    Fft fft;
    double variance; // that the spectrum gave
} Ocean;

// `fetch` is how far the wind has blown over the water.
Spectrum ocean_spectrum(SpectrumKind kind, double wind_x, double wind_y, double fetch, double depth);

// Gives the device memory that it will take.
size_t ocean_plan(Ocean *ocean);

// Allocates, and draws the waves. `variance` is then set; if it is 0 there are none.
void ocean_start(Ocean *ocean, Stream *stream, Pace *pace, Arena *arena);

// Fills the state's heights, displacements, normals and foam.
void ocean_move_to(Ocean *ocean, Stream *stream, Pace *pace, double time);

// Of that state.
void ocean_make_mesh(const Ocean *ocean, Stream *stream, Pace *pace, Arena *arena, Mesh *host,
                     DeviceMesh *mesh);
