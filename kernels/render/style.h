// How a picture is to be drawn, whatever it shows.
#pragma once

#include "kernels/render/film/display.h"

typedef enum Shading { SHADING_STUDIO, SHADING_FLAT, SHADING_PATH } Shading;
typedef enum Edges { EDGES_NONE, EDGES_OUTLINE, EDGES_WIREFRAME } Edges;

enum { MAX_STUDIO_SAMPLES = 256, MAX_PATH_SAMPLES = 65536, MAX_BOUNCES = 256 };

typedef struct Style {
    Shading shading;
    Edges edges;
    uint32_t samples;
    Display display;

    // Of the path tracer.
    uint32_t bounces, seed;
    bool denoise;
} Style;

PORTABLE bool style_needs_corners(const Style *style) {
    return style->shading != SHADING_FLAT || style->edges == EDGES_WIREFRAME;
}
