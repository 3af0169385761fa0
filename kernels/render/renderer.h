// Draws pictures band by band, from the top down. The pixels do not depend on how tall the bands are.
//
// find_surfaces looks through each pixel's centre. sample_visibility finds how much light reaches there,
// blend_visibility and widen_visibility smooth that, and trace_outlines finds where lines run. draw_pixels
// then shades the samples. Flat shading needs only that last one. A pass that others read around a pixel runs
// some rows ahead of them.
#pragma once

#include "kernels/arrays/pixels.h"
#include "kernels/render/drawing.h"
#include "kernels/render/passes.h"

enum { VISIBILITY_PASSES = 4 };

typedef struct Renderer {
    Drawing drawing;
    DeviceLightVisibilities visibilities[VISIBILITY_PASSES];
} Renderer;

bool style_needs_corners(const Style *style);

// About how many rays a pixel takes, at most.
uint32_t style_rays(const Style *style);

// The device memory that a renderer takes for bands of so many rows.
size_t renderer_estimate(const Style *style, uint32_t width, uint32_t band_rows);

// `looks` has one for each of `mesh_count` meshes. What lasts goes in `arena`.
void renderer_open(Renderer *renderer, Stream *stream, Arena *arena, const Style *style, const Look *looks,
                   uint32_t mesh_count, uint32_t width, uint32_t band_rows);

// Gives the band's pixels, in scratch memory. It starts a picture, or follows the band before.
DeviceColors renderer_draw(Renderer *renderer, Stream *stream, const Band *band, const Camera *camera);

// Gives the passes whose bits are set, colour aside, in scratch memory.
Passes render_passes(Stream *stream, const Band *band, uint32_t wanted);

PixelType pass_pixel_type(Pass pass);

// Gives a pass other than colour as pixels of its type, in scratch memory.
const void *render_pass_pixels(Stream *stream, const Band *band, Pass pass, float depth_scale);
