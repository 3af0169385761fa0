#pragma once

#include "kernels/device/kernel.h"
#include "kernels/rays/points/options.h"

KERNEL(place_grid_points, GridPlacing)
KERNEL(nearest_describe, Seeking)
