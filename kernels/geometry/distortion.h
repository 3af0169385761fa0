// OpenCV's lens distortion (Brown and Conrady's), on the plane at a depth of 1.
#pragma once

#include "kernels/maths/vector.h"

BEGIN_C

enum { DISTORTION_TERMS = 5, UNDISTORTING_TURNS = 48 };

typedef struct Distortion {
    float k1, k2, p1, p2, k3;
    // The squared radius past which the polynomial turns back and describes no lens. It is 0 for a lens
    // without distortion.
    float fold;
} Distortion;

// From k1, k2, p1, p2 and k3.
Distortion distortion_of(const double terms[DISTORTION_TERMS]);

PORTABLE bool distorts(const Distortion *lens) {
    return lens->fold > 0;
}

// Where a lens puts a point, with the derivatives there. Their matrix is symmetric.
typedef struct Distorted {
    Vec2 place;
    float xx, xy, yy, determinant;
    bool unfolded;
} Distorted;

PORTABLE Distorted distort(const Distortion *lens, Vec2 point) {
    const float x = point.x, y = point.y, square = fmaf(x, x, y * y);
    const float radial = fmaf(fmaf(fmaf(lens->k3, square, lens->k2), square, lens->k1), square, 1);
    const float gain = fmaf(2, fmaf(lens->p1, y, lens->p2 * x), radial);
    const float growth = 2 * fmaf(fmaf(3 * lens->k3, square, 2 * lens->k2), square, lens->k1);
    Distorted moved;
    moved.place.x = fmaf(x, gain, lens->p2 * square);
    moved.place.y = fmaf(y, gain, lens->p1 * square);
    moved.xx = fmaf(x, fmaf(growth, x, 4 * lens->p2), gain);
    moved.yy = fmaf(y, fmaf(growth, y, 4 * lens->p1), gain);
    moved.xy = fmaf(x, fmaf(growth, y, 2 * lens->p1), 2 * lens->p2 * y);
    moved.determinant = fmaf(moved.xx, moved.yy, -moved.xy * moved.xy);
    moved.unfolded = square < lens->fold && moved.xx > 0 && moved.determinant > 0;
    return moved;
}

// The point that the lens puts at `place`, by Newton's method from the axis. A step that crosses a fold or
// comes no nearer is halved. If no point goes there, it gives one near the fold.
PORTABLE Vec2 undistort(const Distortion *lens, Vec2 place) {
    Vec2 point = {0, 0}, step = place;
    float miss = fmaf(place.x, place.x, place.y * place.y);
    const float negligible = 0x1p-46F * miss;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int turn = 0; turn < UNDISTORTING_TURNS && fmaf(step.x, step.x, step.y * step.y) > negligible;
         turn++) {
        const Vec2 trial = {point.x + step.x, point.y + step.y};
        const Distorted moved = distort(lens, trial);
        const float x = place.x - moved.place.x, y = place.y - moved.place.y;
        if (moved.unfolded && fmaf(x, x, y * y) < miss) {
            const float scale = 1 / moved.determinant;
            point = trial;
            miss = fmaf(x, x, y * y);
            step.x = fmaf(moved.yy, x, -moved.xy * y) * scale;
            step.y = fmaf(moved.xx, y, -moved.xy * x) * scale;
        } else {
            step.x *= 0.5F;
            step.y *= 0.5F;
        }
    }
    return point;
}

END_C
