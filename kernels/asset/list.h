#pragma once

#include "kernels/asset/skin.h"
#include "kernels/device/kernel.h"

KERNEL(skin_positions, Skinning)
KERNEL(skin_normals, Skinning)
