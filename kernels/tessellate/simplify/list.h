#pragma once

#include "kernels/device/kernel.h"
#include "kernels/tessellate/simplify/deviation_kernels.h"

KERNEL(deviation_at_vertices, Straying)
KERNEL(deviation_over_faces, Straying)
