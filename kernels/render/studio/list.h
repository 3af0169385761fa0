#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/studio/materials.h"

TUNED_KERNEL(find_surfaces, Drawing)
TUNED_KERNEL(sample_visibility, Drawing)
KERNEL(blend_visibility, Drawing)
KERNEL(widen_visibility, Drawing)
TUNED_KERNEL(trace_outlines, Drawing)
TUNED_KERNEL(draw_pixels, Drawing)
KERNEL(draw_materials, MaterialDrawing)
KERNEL(draw_lines, Drawing)
