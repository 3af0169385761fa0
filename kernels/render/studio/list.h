#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/studio/material_pixel.h"

TUNED_KERNEL(find_surfaces, Drawing)
TUNED_KERNEL(sample_visibility, Drawing)
KERNEL(blend_visibility, Drawing)
KERNEL(widen_visibility, Drawing)
TUNED_KERNEL(trace_outlines, Drawing)
TUNED_KERNEL(draw_pixels, Drawing)
TUNED_KERNEL(sample_materials, MaterialDrawing)
KERNEL(sum_samples, MaterialDrawing)
KERNEL(draw_lines, Drawing)
