#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/corners.h"
#include "kernels/render/passes.h"
#include "kernels/render/reach.h"

KERNEL(measure_faces, Smoothing)
KERNEL(link_sides, Smoothing)
KERNEL(smooth_corners, Smoothing)
KERNEL(halve_mipmap, MipmapHalving)
KERNEL(measure_reach, Reaching)

TUNED_KERNEL(trace_passes, Passes)
