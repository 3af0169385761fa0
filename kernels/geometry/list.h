#pragma once

#include "kernels/device/kernel.h"
#include "kernels/geometry/cloud_kernels.h"
#include "kernels/geometry/mesh_kernels.h"

KERNEL(bound_mesh, MeshBounding)
KERNEL(add_mesh_origin, VertexPlacing)
KERNEL(renumber_triangles, TriangleRenumbering)

KERNEL(bound_points, CloudReading)
KERNEL(rebase_points, CloudReading)
KERNEL(pack_point_colors, CloudReading)
