#pragma once

#include "kernels/arrays/conform.h"
#include "kernels/device/kernel.h"

KERNEL(conform_values, Conforming)
KERNEL(find_zero_vectors, ZeroSearch)
KERNEL(narrow_masks, MaskNarrowing)
