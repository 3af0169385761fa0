#pragma once

#include "kernels/render/scalars/scalars.h"

typedef int Colormap; // an index in COLORMAP_NAMES

extern const char *const COLORMAP_NAMES[];

// From low to high, and then the colour of NaN.
void colormap_fill(Colormap colormap, Color colors[COLORMAP_SIZE + 1]);
