// The state of least energy, by preconditioned conjugate gradients on the sphere of norm 1, after Antoine,
// Levitt and Tang, "Efficient spectral computation of the stationary states of rotating Bose-Einstein
// condensates by the preconditioned nonlinear conjugate gradient method" (2017). Unlike steps in imaginary
// time, it has no dt to bias the answer.
#pragma once

#include "kernels/simulate/condensate/condensate.h"
#include "kernels/simulate/condensate/descent.h"

enum { GROUND_BYTES_PER_CELL = 3 * sizeof(Complex) };

typedef struct GroundSearch {
    Descending args;
    double products[DIRECTION_SUMS], line[LINE_SUMS];
    double old_product, least_energy;
    uint32_t rounds, idle_rounds;
} GroundSearch;

// With `guessing` it makes its own first psi. Otherwise psi must have norm 1.
void ground_start(GroundSearch *search, Condensate *condensate, Stream *stream, Pace *pace, Arena *arena,
                  bool guessing);

// One round.
void ground_improve(GroundSearch *search, Condensate *condensate, Stream *stream, Pace *pace);

// True once the energy has stopped falling.
bool ground_is_found(const GroundSearch *search);
