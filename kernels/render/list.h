#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/passes.h"
#include "kernels/render/pixel.h"
#include "kernels/render/reach.h"

KERNEL(measure_faces, Smoothing)
KERNEL(link_sides, Smoothing)
KERNEL(smooth_corners, Smoothing)
KERNEL(halve_mipmap, MipmapHalving)
KERNEL(measure_reach, Reaching)

TUNED_KERNEL(find_surfaces, Drawing)
TUNED_KERNEL(sample_visibility, Drawing)
KERNEL(blend_visibility, Drawing)
KERNEL(widen_visibility, Drawing)
TUNED_KERNEL(trace_outlines, Drawing)
TUNED_KERNEL(draw_pixels, Drawing)

TUNED_KERNEL(trace_passes, Passes)
KERNEL(pack_pass, PassPacking)
