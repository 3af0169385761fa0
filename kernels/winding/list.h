#pragma once

#include "kernels/device/kernel.h"
#include "kernels/winding/clusters.h"

KERNEL(key_cluster_triangles, Clustering)
KERNEL(gather_cluster_triangles, Clustering)
KERNEL(merge_clusters, Clustering)
KERNEL(wind_points, Winding)
