#pragma once

#include "kernels/device/kernel.h"
#include "kernels/tessellate/isosurface/march.h"
#include "kernels/tessellate/isosurface/reorient.h"

KERNEL(classify_points, Marching)
KERNEL(classify_volume, Marching)
KERNEL(count_strips, Marching)
KERNEL(place_edge_vertices, Marching)
KERNEL(connect_cells, Marching)
KERNEL(reorient_vertices, Reorienting)
KERNEL(reverse_triangles, Reorienting)
