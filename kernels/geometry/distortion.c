#include "kernels/geometry/distortion.h"

Distortion distortion_of(const double terms[DISTORTION_TERMS]) {
    Distortion lens = {(float)terms[0], (float)terms[1], (float)terms[2],
                       (float)terms[3], (float)terms[4], .fold = 0};
    if (lens.k1 == 0 && lens.k2 == 0 && lens.p1 == 0 && lens.p2 == 0 && lens.k3 == 0) {
        return lens;
    }
    // A little past the first radius at which the distorted one stops growing. `distort` finds the fold
    // itself from its derivatives, and needs this only where the polynomial grows again further out.
    double square = 1e-8;
    while (square < 1e12 &&
           1 + square * (3 * terms[0] + square * (5 * terms[1] + square * 7 * terms[4])) > 0) {
        square *= 1.03;
    }
    lens.fold = (float)square;
    return lens;
}
