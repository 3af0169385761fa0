// These kernels compute generalised winding numbers, as in Barill et al., "Fast Winding Numbers for Soups and
// Clouds" (2018). A cluster of triangles that is far from the point stands for them all, by the first two
// terms of a series. Near triangles give their exact solid angles.
//
// The sum depends on how the triangles are clustered, so the clusters cannot be the nodes of the ray tree,
// whose shape may differ between devices. Instead the triangles are sorted along a Hilbert curve, part by
// part, and cluster c of level k is the 4^(k+1) triangles from c * 4^(k+1) on.
#pragma once

#include "kernels/bvh/morton.h"
#include "kernels/maths/float32.h"
#include "kernels/rays/ordering.h"

enum { CLUSTER_BITS = 2, CLUSTER_WIDTH = 1 << CLUSTER_BITS, MOST_CLUSTER_LEVELS = 16, HILBERT_BITS = 13 };

// A cluster is far beyond this many times its radius.
#define FAR_IN_RADII 2.5F

typedef struct Cluster {
    ALIGNED(16) Vec3 centre;
    float radius;
    Vec3 dipole;     // the sum of the triangles' areas times their normals
    Vec3 moments[3]; // that sum, weighted by each coordinate of their centroids' offsets from the centre
} Cluster;
DEVICE_POINTER(DeviceClusters, Cluster);
DEVICE_POINTER(DeviceCorners, Corners);

// Its coordinates are the mesh's times `scale`, which is a power of two that brings them within 1.
typedef struct ClusterTree {
    DeviceCorners triangles;
    DeviceClusters clusters;
    uint32_t triangle_count, level_count;
    uint32_t level_starts[MOST_CLUSTER_LEVELS + 1];
    float scale;
} ClusterTree;

typedef struct Clustering {
    ClusterTree tree;
    DeviceVec3 positions;
    DeviceTriangles triangles;
    Box bounds;
    DeviceU32 part_starts;
    uint32_t part_count;
    DeviceU64 keys;
    DeviceU32 order;
    uint32_t level;
} Clustering;

// From Skilling, "Programming the Hilbert curve" (2004).
PORTABLE uint64_t hilbert_key(uint32_t cell[3]) {
    for (uint32_t bit = 1U << (HILBERT_BITS - 1); bit > 1; bit /= 2) {
        for (int axis = 0; axis < 3; axis++) {
            const uint32_t swapped = cell[axis] & bit ? 0 : (cell[0] ^ cell[axis]) & (bit - 1);
            cell[0] ^= cell[axis] & bit ? bit - 1 : swapped;
            cell[axis] ^= swapped;
        }
    }
    uint64_t key = morton_spread(cell[0]) << 2 | morton_spread(cell[1]) << 1 | morton_spread(cell[2]);
    for (int shift = 1; shift < 64; shift *= 2) {
        key ^= key >> shift;
    }
    return key;
}

PORTABLE Corners scaled_corners(const Clustering *args, uint32_t triangle) {
    const uint32_t *corners = args->triangles.at[triangle].corners;
    const Corners scaled = {vec3_scale(args->positions.at[corners[0]], args->tree.scale),
                            vec3_scale(args->positions.at[corners[1]], args->tree.scale),
                            vec3_scale(args->positions.at[corners[2]], args->tree.scale)};
    return scaled;
}

PORTABLE Vec3 corners_centroid(Corners corners) {
    return vec3_scale(vec3_add(vec3_add(corners.a, corners.b), corners.c), 1.0F / 3);
}

PORTABLE void key_cluster_triangles(const Clustering *args, uint32_t triangle) {
    const Vec3 from_corner = vec3_sub(corners_centroid(scaled_corners(args, triangle)), args->bounds.min);
    const float side = vec3_largest(vec3_sub(args->bounds.max, args->bounds.min)), cells = 1 << HILBERT_BITS;
    uint32_t cell[3], part = 0;
    for (int axis = 0; axis < 3; axis++) {
        cell[axis] = (uint32_t)clamp_f32(vec3_axis(from_corner, axis) / side * cells, 0, cells - 1);
    }
    for (uint32_t end = args->part_count; part + 1 < end;) {
        const uint32_t middle = (part + end) / 2;
        const bool is_later = args->part_starts.at[middle] <= triangle;
        part = is_later ? middle : part;
        end = is_later ? end : middle;
    }
    args->keys.at[triangle] = (uint64_t)part << 3 * HILBERT_BITS | hilbert_key(cell);
    args->order.at[triangle] = triangle;
}

PORTABLE void gather_cluster_triangles(const Clustering *args, uint32_t place) {
    args->tree.triangles.at[place] = scaled_corners(args, args->order.at[place]);
}

// A member of a cluster of the level that is being built.
PORTABLE Cluster cluster_member(const Clustering *args, uint32_t index) {
    if (args->level > 0) {
        return args->tree.clusters.at[args->tree.level_starts[args->level - 1] + index];
    }
    const Corners corners = args->tree.triangles.at[index];
    const Vec3 centre = corners_centroid(corners);
    const Cluster alone = {
        centre,
        max_f32(max_f32(vec3_length(vec3_sub(corners.a, centre)), vec3_length(vec3_sub(corners.b, centre))),
                vec3_length(vec3_sub(corners.c, centre))),
        vec3_scale(vec3_cross(vec3_sub(corners.b, corners.a), vec3_sub(corners.c, corners.a)), 0.5F),
        {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}};
    return alone;
}

PORTABLE void merge_clusters(const Clustering *args, uint32_t index) {
    const uint32_t *starts = &args->tree.level_starts[args->level];
    const uint32_t below = args->level > 0 ? starts[0] - starts[-1] : args->tree.triangle_count;
    const uint32_t first = index * CLUSTER_WIDTH, end = min_u32(first + CLUSTER_WIDTH, below);
    Cluster merged;
    memset(&merged, 0, sizeof merged);
    for (uint32_t at = first; at < end; at++) {
        merged.centre =
            vec3_add_scaled(merged.centre, cluster_member(args, at).centre, 1 / (float)(end - first));
    }
    for (uint32_t at = first; at < end; at++) {
        const Cluster member = cluster_member(args, at);
        const Vec3 offset = vec3_sub(member.centre, merged.centre);
        merged.radius = max_f32(vec3_length(offset) + member.radius, merged.radius);
        merged.dipole = vec3_add(merged.dipole, member.dipole);
        for (int axis = 0; axis < 3; axis++) {
            merged.moments[axis] = vec3_add_scaled(vec3_add(merged.moments[axis], member.moments[axis]),
                                                   member.dipole, vec3_axis(offset, axis));
        }
    }
    args->tree.clusters.at[starts[0] + index] = merged;
}

// The solid angles below are of what lies at these offsets from the point.

// By the formula of Van Oosterom and Strackee (1983).
PORTABLE float triangle_solid_angle(Vec3 a, Vec3 b, Vec3 c) {
    const float to_a = vec3_length(a), to_b = vec3_length(b), to_c = vec3_length(c);
    const float volume = vec3_dot(a, vec3_cross(vec3_sub(b, a), vec3_sub(c, a)));
    const float base =
        to_a * to_b * to_c + vec3_dot(a, b) * to_c + vec3_dot(b, c) * to_a + vec3_dot(c, a) * to_b;
    return volume == 0 ? 0 : 2 * atan2_f32(volume, base);
}

PORTABLE float cluster_solid_angle(const Cluster *cluster, Vec3 offset, float square) {
    const float near = reciprocal_root_f32(square);
    const Vec3 way = vec3_scale(offset, near), *moments = cluster->moments;
    const float along =
        vec3_dot(way, vec3(vec3_dot(moments[0], way), vec3_dot(moments[1], way), vec3_dot(moments[2], way)));
    const float trace = moments[0].x + moments[1].y + moments[2].z;
    return fmaf(trace - 3 * along, near, vec3_dot(cluster->dipole, way)) * near * near;
}

// Of the triangles from `first` to `end`. It needs no stack: the next cluster is the largest that starts
// where the last one ended.
PORTABLE float triangles_solid_angle(const ClusterTree *tree, uint32_t first, uint32_t end, Vec3 point,
                                     const WorkMeter *meter, uint32_t *steps) {
    float sum = 0;
    uint32_t height = first > 0 ? min_u32(count_ones(lowest_bit(first) - 1) / CLUSTER_BITS, tree->level_count)
                                : tree->level_count;
    for (uint32_t at = first; at < end && work_step(meter, steps);) {
        const uint32_t span = 1U << height * CLUSTER_BITS;
        if (height == 0) {
            const Corners corners = tree->triangles.at[at];
            sum += triangle_solid_angle(vec3_sub(corners.a, point), vec3_sub(corners.b, point),
                                        vec3_sub(corners.c, point));
        } else {
            const Cluster *cluster =
                &tree->clusters.at[tree->level_starts[height - 1] + (at >> height * CLUSTER_BITS)];
            const Vec3 offset = vec3_sub(cluster->centre, point);
            const float square = vec3_dot(offset, offset), near = FAR_IN_RADII * cluster->radius + 0x1p-30F;
            if (square <= near * near || min_u32(at + span, tree->triangle_count) > end) {
                height--;
                continue;
            }
            sum += cluster_solid_angle(cluster, offset, square);
        }
        at += span;
        height = count_ones(lowest_bit(at) - 1) / CLUSTER_BITS;
    }
    return sum;
}

typedef struct WoundInstance {
    uint32_t mesh, first, end; // of its triangles
} WoundInstance;
DEVICE_POINTER(DeviceWoundInstances, WoundInstance);
DEVICE_POINTER(DeviceClusterTrees, ClusterTree);

// One slice of points. Either column may be NULL.
typedef struct Winding {
    TopLevel top_level;
    DeviceClusterTrees trees; // by mesh
    DeviceWoundInstances instances;
    WorkMeter meter;
    Rows points;
    DeviceU32 order;
    DeviceF32 winding;
    DeviceF32 distance; // made negative where the point is inside
} Winding;

// Each instance is measured in its mesh's own space, so a mirroring does not turn it inside out.
PORTABLE void wind_points(const Winding *args, uint32_t place) {
    const uint32_t index = ordered_index(args->order, place);
    const DVec3 point = dvec3_sub(rows_vector(&args->points, index, 0), args->top_level.origin);
    float sum = 0;
    uint32_t steps = 0;
    for (uint32_t instance = 0; instance < args->top_level.instance_count; instance++) {
        const Placement *placement = top_level_placement(&args->top_level, instance);
        const WoundInstance wound = args->instances.at[instance];
        const ClusterTree *tree = &args->trees.at[wound.mesh];
        const Vec3 relative = dvec3_narrow(dvec3_sub(point, placement->to_top_level.offset));
        const Vec3 own = vec3_scale(placement_direction_to_mesh(placement, relative), tree->scale);
        // From further off the mesh covers next to nothing of the view, and float32 would overflow.
        if (vec3_dot(own, own) < 0x1p60F) {
            sum += triangles_solid_angle(tree, wound.first, wound.end, own, &args->meter, &steps);
        }
    }
    const float winding = sum / (4 * PI_F32);
    if (args->winding.at) {
        args->winding.at[index] = winding;
    }
    if (args->distance.at && fabsf(winding) > 0.5F && args->distance.at[index] > 0) {
        args->distance.at[index] = -args->distance.at[index];
    }
}
