#pragma once

#include "kernels/device/kernel.h"
#include "kernels/solids/nesting_kernels.h"
#include "kernels/solids/sampling_kernels.h"
#include "kernels/solids/self_intersection_kernels.h"
#include "kernels/solids/slice_kernels.h"
#include "kernels/solids/topology_kernels.h"

KERNEL(topology_weld, Joining)
KERNEL(topology_join, Joining)
KERNEL(topology_judge_edges, Joining)
KERNEL(topology_integrate, Joining)
KERNEL(topology_count_shells, Joining)
KERNEL(topology_key_sides, Joining)
KERNEL(topology_pair_sides, Joining)
KERNEL(topology_list_flaws, FlawListing)

KERNEL(find_self_intersections, SelfSearch)
KERNEL(unpack_self_intersections, SelfSearch)
KERNEL(count_enclosed_shells, Nesting)

KERNEL(sample_find_largest, Sampling)
KERNEL(sample_weigh, Sampling)
KERNEL(sample_draw, Sampling)

KERNEL(slice_count_cuts, Slicing)
KERNEL(slice_list_cuts, Slicing)
KERNEL(slice_find_planes, Slicing)
KERNEL(slice_cut, Slicing)
KERNEL(slice_walk, Slicing)
KERNEL(slice_probe_overlaps, Slicing)
KERNEL(slice_gather_points, Slicing)
KERNEL(slice_gather_loops, Slicing)
