#pragma once

#include "kernels/device/kernel.h"
#include "kernels/topology/weld_kernels.h"

KERNEL(weld_enter, Welding)
KERNEL(weld_look_up, Welding)
