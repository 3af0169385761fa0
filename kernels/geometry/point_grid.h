// Evenly spaced points along the world's axes. Point [i, j, k] is at origin + (i, j, k) * spacing.
#pragma once

#include "kernels/maths/vector.h"

typedef struct PointGrid {
    DVec3 origin, spacing;
    uint32_t resolution[3];
} PointGrid;
