#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/passes.h"
#include "kernels/render/reach.h"

KERNEL(measure_reach, Reaching)

TUNED_KERNEL(trace_passes, Passes)
KERNEL(trace_material_passes, Passes)
