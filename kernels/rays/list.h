#pragma once

#include "kernels/device/kernel.h"
#include "kernels/rays/crossings.h"
#include "kernels/rays/nearest_kernels.h"
#include "kernels/rays/ordering.h"
#include "kernels/rays/sight.h"

#ifdef EXPAND_AVX2
#include "kernels/rays/lanes.h"
#endif

KERNEL(rays_check, RayChecking)
KERNEL(lidar_aim, LidarAiming)
KERNEL(order_points, Ordering)

TWICE_TUNED_KERNEL(rays_closest, Casting)
TWICE_TUNED_KERNEL(rays_count, Counting)
KERNEL(hits_describe, Casting)
KERNEL(crossings_list, Listing)
KERNEL(crossings_key, Listing)
KERNEL(crossings_store, Listing)

KERNEL(sight_prepare, SightPreparing)
KERNEL(sight_sum_weights, WeightSumming)
KERNEL(sight_aim, SightAiming)
TWICE_TUNED_KERNEL(sight_cast, Sighting)
KERNEL(sight_total, SightTotalling)

TUNED_KERNEL(nearest_search, Seeking)
KERNEL(nearest_sign, Seeking)
