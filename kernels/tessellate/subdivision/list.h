#pragma once

#include "kernels/device/kernel.h"
#include "kernels/tessellate/subdivision/cage_kernels.h"
#include "kernels/tessellate/subdivision/displace.h"
#include "kernels/tessellate/subdivision/rules.h"

KERNEL(balance_corners, Caging)
KERNEL(choose_seam_keys, Caging)
KERNEL(count_cage_sides, Caging)
KERNEL(write_cage_faces, Caging)
KERNEL(mark_cage_edges, Caging)
KERNEL(link_cage_edges, Caging)
KERNEL(link_cage_vertices, Caging)
KERNEL(write_cage_vertices, Caging)
KERNEL(apply_creases, Caging)
KERNEL(list_quad_uvs, QuadUvListing)

KERNEL(place_face_points, Refining)
KERNEL(place_edge_points, Refining)
KERNEL(move_vertices, Refining)
KERNEL(split_sides, Refining)
KERNEL(split_uvs, Refining)
KERNEL(write_fine_triangles, Refining)
KERNEL(spread_quad_uvs, Refining)
KERNEL(list_quad_corners, QuadListing)
KERNEL(settle_vertices, Settling)
KERNEL(flatten_displacement, ImageFlattening)
KERNEL(displace_vertices, Displacing)
