#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/film/develop.h"
#include "kernels/render/film/packing.h"

KERNEL(develop_film, Developing)
KERNEL(pack_pass, PassPacking)
