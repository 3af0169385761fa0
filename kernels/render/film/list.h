#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/film/packing.h"

KERNEL(pack_pass, PassPacking)
