#pragma once

#include "kernels/device/kernel.h"
#include "kernels/geometry/mesh_kernels.h"

KERNEL(bound_mesh, MeshBounding)
KERNEL(add_mesh_origin, VertexPlacing)
KERNEL(renumber_triangles, TriangleRenumbering)
