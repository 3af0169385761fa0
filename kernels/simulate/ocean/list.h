#pragma once

#include "kernels/device/kernel.h"
#include "kernels/simulate/ocean/sea.h"

KERNEL(ocean_weigh, SeaSeeding)
KERNEL(ocean_seed, SeaSeeding)
KERNEL(ocean_turn, SeaMoving)
KERNEL(ocean_finish, SeaMoving)
KERNEL(ocean_shape, SeaShaping)
