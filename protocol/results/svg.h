// Cross-sections as an SVG drawing, with a group for each plane.
#pragma once

#include "kernels/maths/vector.h"
#include "protocol/results/output.h"

// The columns of `slice`.
typedef struct Outlines {
    DVec3 normal; // of length 1
    const double *heights;
    uint32_t plane_count, loop_count;
    const DVec3 *points;
    const uint32_t *loop_starts, *loop_planes;
    const bool *closed;
    const char *warning; // our own text, which needs no escaping; or NULL
} Outlines;

void svg_write(const Outlines *outlines, Output *output);
