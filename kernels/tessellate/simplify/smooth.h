// Smoothing that does not shrink. A pass is Taubin's two steps ("A Signal Processing Approach to Fair Surface
// Design", 1995). Each shell is then moved along its normals until it has its old volume.
#pragma once

#include "kernels/tessellate/simplify/surface.h"

typedef struct Smoother {
    const Surface *surface;
    Vec3 *positions; // which it changes
    double reach;    // no vertex moves further than this
    uint32_t passes_done;
    struct VertexSum *sums;
    struct ShellVolume *shells;
} Smoother;

bool smoother_pass(Smoother *smoother, Pool *pool, Error *error);
