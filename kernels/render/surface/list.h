#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/surface/corners.h"
#include "kernels/render/surface/texture.h"

KERNEL(measure_faces, Smoothing)
KERNEL(link_sides, Smoothing)
KERNEL(smooth_corners, Smoothing)
KERNEL(adopt_normals, NormalAdopting)

KERNEL(read_mipmap, MipmapMaking)
KERNEL(halve_mipmap, MipmapMaking)
