#pragma once

#include "kernels/device/kernel.h"
#include "kernels/simulate/water/waves.h"

KERNEL(water_wall, WaterWalling)
KERNEL(water_drop, WaterDropping)
KERNEL(water_step, WaterStepping)
KERNEL(water_shape, WaterShaping)
