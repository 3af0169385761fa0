#pragma once

#include "kernels/device/kernel.h"
#include "kernels/winding/clustering.h"
#include "kernels/winding/orientation.h"

KERNEL(key_cluster_triangles, Clustering)
KERNEL(gather_cluster_triangles, Clustering)
KERNEL(divide_clusters, Clustering)
KERNEL(measure_clusters, Clustering)
KERNEL(bound_clusters, Clustering)
KERNEL(sum_orientations, OrientationSumming)
KERNEL(wind_points, Winding)
