// This is the GPU version of tree_cluster, in which a whole warp performs each merge. The lanes climb the
// radix tree independently, and the warp then handles their merges one at a time. During a merge each lane
// holds one cluster, so neighbours are read with shuffles and the list stays in registers.
#include "kernels/bvh/cluster.h"
#include "kernels/device/cuda/launch.cuh"

namespace {

constexpr uint32_t BLOCK = 64;
static_assert(2 * CLUSTERS_KEPT == WARP);

__device__ uint32_t from_lane(uint32_t value, uint32_t lane) {
    return __shfl_sync(ALL_LANES, value, lane);
}

__device__ Vec3 from_lane(Vec3 v, uint32_t lane) {
    return vec3(__shfl_sync(ALL_LANES, v.x, lane), __shfl_sync(ALL_LANES, v.y, lane),
                __shfl_sync(ALL_LANES, v.z, lane));
}

__device__ Box from_lane(Box box, uint32_t lane) {
    return {from_lane(box.min, lane), from_lane(box.max, lane)};
}

__device__ Cluster from_lane(Cluster cluster, uint32_t lane) {
    return {from_lane(cluster.subtree, lane), from_lane(cluster.place, lane)};
}

struct WarpList {
    uint32_t count;
    Cluster cluster; // this lane's
    Box box;
};

// Moves the clusters of the lanes that keep theirs down to the first lanes.
__device__ void compact(WarpList &list, bool keep, uint32_t lane) {
    const uint32_t kept = __ballot_sync(ALL_LANES, keep);
    uint32_t source = 0;
    for (uint32_t stride = WARP / 2; stride > 0; stride /= 2) {
        source += count_ones(kept & ((1U << (source + stride)) - 1)) <= lane ? stride : 0;
    }
    list = {count_ones(kept), from_lane(list.cluster, source), from_lane(list.box, source)};
}

__device__ void merge_once(const Clustering &args, WarpList &list, uint32_t lane) {
    uint32_t best = NOBODY;
    for (uint32_t distance = 1; distance <= CLUSTER_RADIUS; distance++) {
        const float area = box_half_area(box_union(list.box, from_lane(list.box, lane + distance)));
        const uint32_t rank = lane + distance < list.count ? pair_rank(area, lane, distance) : NOBODY;
        // The lanes that this wraps round to have no pair at this distance.
        best = min_u32(best, min_u32(rank, from_lane(rank, lane - distance)));
    }
    const uint32_t other = pair_left(best) + pair_right(best) - lane;
    const bool merges = from_lane(best, other) == best && lane < list.count;
    const Cluster partner = from_lane(list.cluster, other);
    const Box joint = box_union(list.box, from_lane(list.box, other));
    if (merges && lane < other) {
        branch_join(&args.tree, partner.place, list.cluster.subtree, partner.subtree, joint);
        list.cluster.subtree = partner.place;
        list.box = joint;
    }
    __syncwarp();
    compact(list, lane < list.count && !(merges && lane > other), lane);
}

__device__ void merge_span(const Clustering &args, Span span, bool is_group, uint32_t lane) {
    const bool left = lane < CLUSTERS_KEPT;
    WarpList list = {};
    list.cluster = listed_cluster(&args, left ? span.first : span.split, left ? span.split : span.last + 1,
                                  lane % CLUSTERS_KEPT);
    if (list.cluster.subtree != NOBODY) {
        list.box = subtree_box(&args.tree, list.cluster.subtree);
    }
    __syncwarp();
    compact(list, list.cluster.subtree != NOBODY, lane);
    while (list.count > (is_group ? 1 : clusters_kept(&args))) {
        merge_once(args, list, lane);
    }
    if (is_group && lane == 0) {
        finish_group(&args, span.first, list.cluster.subtree);
    } else if (!is_group && lane < clusters_kept(&args)) {
        args.lists.at[span.first + lane] = lane < list.count ? list.cluster : Cluster{NOBODY, 0};
    }
}

__global__ void __launch_bounds__(BLOCK) cluster_by_warps(const __grid_constant__ Clustering args) {
    const uint32_t place = blockIdx.x * BLOCK + threadIdx.x, lane = threadIdx.x % WARP;
    Span span = {place, place, place};
    bool climbing = place < args.count;
    while (__any_sync(ALL_LANES, climbing)) {
        const bool is_group = climbing && span_is_group(&args, span);
        const bool due = is_group || (climbing && span_has_list(&args, span.first, span.last));
        // The barriers pass on what a lane was handed when it climbed, and what it will hand over.
        __syncwarp();
        for (uint32_t waiting = __ballot_sync(ALL_LANES, due); waiting; waiting &= waiting - 1) {
            const uint32_t served = __ffs(waiting) - 1;
            const Span own = {from_lane(span.first, served), from_lane(span.split, served),
                              from_lane(span.last, served)};
            merge_span(args, own, from_lane(is_group, served), lane);
        }
        __syncwarp();
        climbing = climbing && !is_group && span_climb(&args, &span);
    }
}

} // namespace

CUDA_LAUNCHER(tree_cluster, Clustering) {
    cluster_by_warps<<<cuda_blocks(launch->count, BLOCK), BLOCK, 0, launch->stream>>>(args);
}
