// This draws a canvas at `scale` pixels to a cell's side. Errors are recorded in the stream, not returned.
#pragma once

#include "kernels/arrays/pixels.h"
#include "kernels/flow/flow.h"
#include "kernels/flow/view_kernels.h"

PictureShape view_shape(const FlowRules *rules, FlowView view, int32_t scale);

// About the most device memory that drawing takes.
size_t view_device_bytes(PictureShape shape);

Painting view_open(const Flow *flow, FlowView view, int32_t scale, Stream *stream, Arena *arena);

// Does a slice of what must come before the first row. False once it is all done.
bool view_prepare(Painting *painting, Stream *stream);

// Gives some rows' pixels, in scratch memory.
const void *view_paint(const Painting *painting, Stream *stream, uint32_t first_row, uint32_t rows);
