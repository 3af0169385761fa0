#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/scalars/scaling.h"

KERNEL(find_scalar_range, Scaling)
KERNEL(scale_scalars, Scaling)
