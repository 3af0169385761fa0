// The `studio` and `flat` shadings, which draw a picture band by band and leave no grain.
//
// find_surfaces looks through each pixel's centre. sample_visibility finds how much light reaches what it
// met, three more passes smooth that, and trace_outlines finds where lines run. draw_pixels then shades the
// samples, or draw_materials if the scene has materials or lights of its own. Flat shading needs only that
// last one. A pass that others read around a pixel runs some rows ahead of them.
#pragma once

#include "kernels/render/film/develop.h"
#include "kernels/render/light/lighting.h"
#include "kernels/render/studio/drawing.h"

enum { VISIBILITY_PASSES = 4 };

typedef struct Studio {
    Drawing drawing;
    DeviceLightVisibilities visibilities[VISIBILITY_PASSES];
} Studio;

// About how many rays a pixel takes, at most.
uint32_t studio_rays(const Style *style);

// The device memory that a studio takes for bands of up to so many rows.
size_t studio_estimate(const Style *style, uint32_t width, uint32_t band_rows);

// What lasts goes in `arena`.
void studio_open(Studio *studio, Stream *stream, Arena *arena, const Style *style, uint32_t width,
                 uint32_t band_rows);

// `lighting` is NULL for the plain lights of satin.h.
void studio_start(Studio *studio, const Camera *camera, const Lighting *lighting);

// In each of these, the band starts the picture or follows the one before.

// Under the plain lights: onto the negative if it has pixels, and else straight to colours.
void studio_draw_plain(Studio *studio, Stream *stream, const Band *band, Negative negative,
                       DeviceColors colors);

void studio_draw_materials(Studio *studio, Stream *stream, const Band *band, const Lighting *lighting,
                           Negative negative);

// Adds the style's edges to what the path tracer drew.
void studio_draw_lines(Studio *studio, Stream *stream, const Band *band, Negative negative);
