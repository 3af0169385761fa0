#pragma once

#include "kernels/device/kernel.h"
#include "kernels/winding/clustering.h"

KERNEL(key_cluster_triangles, Clustering)
KERNEL(gather_cluster_triangles, Clustering)
KERNEL(divide_clusters, Clustering)
KERNEL(measure_clusters, Clustering)
KERNEL(bound_clusters, Clustering)
KERNEL(wind_points, Winding)
