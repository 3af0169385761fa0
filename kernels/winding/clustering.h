// These kernels build the tree of clusters.h. The triangles are sorted along a Morton curve, and each cluster
// is divided where its keys first differ. Runs of a fixed length would need no links, but those that span a
// jump of the curve are wide at every level, and a point then opens several times as many.
//
// Nodes are placed in no fixed order, but what each holds depends only on the mesh.
#pragma once

#include "kernels/bvh/morton.h"
#include "kernels/winding/clusters.h"

// Integrals over a cluster's surface of its normal, times none, one or two coordinates from its centre.
typedef struct Moments {
    Vec3 centre;
    float area;
    float first[3], second[3][3], third[3][3][3];
} Moments;
DEVICE_POINTER(DeviceMoments, Moments);
DEVICE_POINTER(DeviceClusterLinks, ClusterLinks);

typedef struct Clustering {
    ClusterTree tree;
    DeviceVec3 positions;
    DeviceTriangles triangles;
    Box bounds;
    uint32_t root_count, axis_bits;
    DeviceClusterLinks links; // by node
    DeviceU32 node_count;
    DeviceU64 keys; // a root's number, and then a Morton code
    DeviceU32 order;
    DeviceMoments moments; // by node and slot
    uint32_t first_node;   // of the level that is being worked on
} Clustering;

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
    const float side = vec3_largest(vec3_sub(args->bounds.max, args->bounds.min)),
                cells = (float)(1U << args->axis_bits);
    uint32_t root = 0;
    for (uint32_t end = args->root_count; root + 1 < end;) {
        const uint32_t middle = (root + end) / 2;
        const bool is_later = args->links.at[middle].starts[0] <= triangle;
        root = is_later ? middle : root;
        end = is_later ? end : middle;
    }
    uint64_t code = 0;
    for (int axis = 0; axis < 3; axis++) {
        const float cell = clamp_f32(vec3_axis(from_corner, axis) / side * cells, 0, cells - 1);
        code = code << 1 | morton_spread((uint32_t)cell);
    }
    args->keys.at[triangle] = (uint64_t)root << 3 * args->axis_bits | code;
    args->order.at[triangle] = triangle;
}

PORTABLE void gather_cluster_triangles(const Clustering *args, uint32_t place) {
    args->tree.triangles.at[place] = scaled_corners(args, args->order.at[place]);
}

// Where the second half of these triangles starts, or `end` if they are few enough for a leaf.
PORTABLE uint32_t cluster_split(const uint64_t *keys, uint32_t first, uint32_t end) {
    if (end - first <= CLUSTER_LEAF) {
        return end;
    }
    const uint32_t differing = bit_width_u64(keys[first] ^ keys[end - 1]);
    if (differing == 0) {
        return first + (end - first) / 2;
    }
    for (end--; first + 1 < end;) {
        const uint32_t middle = first + (end - first) / 2;
        const bool is_later = keys[middle] >> (differing - 1) & 1;
        first = is_later ? first : middle;
        end = is_later ? middle : end;
    }
    return end;
}

// For each node of a level, from the top. It has been given its first start and its last.
PORTABLE void divide_clusters(const Clustering *args, uint32_t index) {
    ClusterLinks *links = &args->links.at[args->first_node + index];
    uint32_t *starts = links->starts, inner = 0;
    starts[2] = cluster_split(args->keys.at, starts[0], starts[4]);
    starts[1] = cluster_split(args->keys.at, starts[0], starts[2]);
    starts[3] = cluster_split(args->keys.at, starts[2], starts[4]);
    for (uint32_t slot = 0; slot < CLUSTER_WIDTH; slot++) {
        inner |= (uint32_t)(starts[slot + 1] - starts[slot] > CLUSTER_LEAF) << slot;
    }
    uint32_t child = atomic_claim_u32(args->node_count.at, count_ones(inner));
    links->inner = inner;
    links->first_node = child;
    for (uint32_t slot = 0; slot < CLUSTER_WIDTH; slot++) {
        if (inner >> slot & 1) {
            args->links.at[child].starts[0] = starts[slot];
            args->links.at[child++].starts[CLUSTER_WIDTH] = starts[slot + 1];
        }
    }
}

PORTABLE uint32_t cluster_child(const ClusterLinks *links, uint32_t slot) {
    return links->first_node + count_ones(links->inner & ((1U << slot) - 1));
}

// Its area is never 0, so that a cluster of collapsed triangles still has a centre among them.
PORTABLE Moments triangle_moments(Corners corners) {
    const Vec3 dipole =
        vec3_scale(vec3_cross(vec3_sub(corners.b, corners.a), vec3_sub(corners.c, corners.a)), 0.5F);
    Moments moments;
    memset(&moments, 0, sizeof moments);
    moments.centre = corners_centroid(corners);
    moments.area = vec3_length(dipole) + 0x1p-80F;
    const Vec3 a = vec3_sub(corners.a, moments.centre), b = vec3_sub(corners.b, moments.centre),
               c = vec3_sub(corners.c, moments.centre);
    for (int i = 0; i < 3; i++) {
        moments.first[i] = vec3_axis(dipole, i);
        for (int j = 0; j < 3; j++) {
            for (int k = 0; k < 3; k++) {
                const float spread = vec3_axis(a, j) * vec3_axis(a, k) + vec3_axis(b, j) * vec3_axis(b, k) +
                                     vec3_axis(c, j) * vec3_axis(c, k);
                moments.third[i][j][k] = moments.first[i] * spread * (1.0F / 12);
            }
        }
    }
    return moments;
}

// Adds the member's integrals, taken about the sum's centre.
PORTABLE void moments_add(Moments *sum, const Moments *member) {
    const Vec3 offset = vec3_sub(member->centre, sum->centre);
    for (int i = 0; i < 3; i++) {
        sum->first[i] += member->first[i];
        for (int j = 0; j < 3; j++) {
            const float moved = member->second[i][j] + member->first[i] * vec3_axis(offset, j);
            sum->second[i][j] += moved;
            for (int k = 0; k < 3; k++) {
                sum->third[i][j][k] += member->third[i][j][k] + moved * vec3_axis(offset, k) +
                                       member->second[i][k] * vec3_axis(offset, j);
            }
        }
    }
}

// The coefficients of slot_solid_angle's polynomials. Those are harmonic, so the rest follow from these.
PORTABLE void moments_series(const Moments *moments, float series[SERIES_TERMS]) {
    const float(*second)[3] = moments->second, (*third)[3][3] = moments->third;
    const float trace = second[0][0] + second[1][1] + second[2][2];
    float cubic[3][3]; // of coordinate i times the square of coordinate j
    for (int i = 0; i < 3; i++) {
        float traced = 0;
        for (int j = 0; j < 3; j++) {
            cubic[i][j] = third[i][j][j] + 2 * third[j][j][i];
            traced += cubic[i][j];
        }
        for (int j = 0; j < 3; j++) {
            cubic[i][j] = (i == j ? 2.5F : 7.5F) * cubic[i][j] - 1.5F * traced;
        }
        series[i] = moments->first[i];
    }
    series[3] = trace - 3 * second[0][0];
    series[4] = trace - 3 * second[1][1];
    series[5] = -3 * (second[0][1] + second[1][0]);
    series[6] = -3 * (second[0][2] + second[2][0]);
    series[7] = -3 * (second[1][2] + second[2][1]);
    series[8] = cubic[0][0];
    series[9] = cubic[0][1];
    series[10] = cubic[1][1];
    series[11] = cubic[1][0];
    series[12] = cubic[2][0];
    series[13] = cubic[2][1];
    series[14] = 15 * (third[0][1][2] + third[1][2][0] + third[2][0][1]);
}

// One of the triangles or smaller clusters that a slot holds.
PORTABLE Moments cluster_member(const Clustering *args, const ClusterLinks *links, uint32_t slot,
                                uint32_t member) {
    if (links->inner >> slot & 1) {
        return args->moments.at[(size_t)cluster_child(links, slot) * CLUSTER_WIDTH + member];
    }
    return triangle_moments(args->tree.triangles.at[links->starts[slot] + member]);
}

// For each slot of each node of a level, from the bottom.
PORTABLE void measure_clusters(const Clustering *args, uint32_t index) {
    const uint32_t number = args->first_node + index / CLUSTER_WIDTH, slot = index % CLUSTER_WIDTH;
    const ClusterLinks *links = &args->links.at[number];
    const uint32_t count =
        links->inner >> slot & 1 ? (uint32_t)CLUSTER_WIDTH : links->starts[slot + 1] - links->starts[slot];
    Moments sum;
    memset(&sum, 0, sizeof sum);
    for (uint32_t at = 0; at < count; at++) {
        const Moments member = cluster_member(args, links, slot, at);
        sum.centre = vec3_add_scaled(sum.centre, member.centre, member.area);
        sum.area += member.area;
    }
    sum.centre = vec3_scale(sum.centre, count > 0 ? 1 / sum.area : 0);
    for (uint32_t at = 0; at < count; at++) {
        const Moments member = cluster_member(args, links, slot, at);
        moments_add(&sum, &member);
    }
    args->moments.at[(size_t)number * CLUSTER_WIDTH + slot] = sum;

    ClusterNode *node = &args->tree.nodes.at[number];
    float series[SERIES_TERMS];
    moments_series(&sum, series);
    for (int term = 0; term < SERIES_TERMS; term++) {
        node->series[term][slot] = series[term];
    }
    for (int axis = 0; axis < 3; axis++) {
        node->centres[axis][slot] = vec3_axis(sum.centre, axis);
    }
    node->limits[slot] = count > 0 ? 0x1p-60F : -1;
    if (slot == 0) {
        node->links = *links;
    }
}

// For each sorted triangle: widens every cluster that holds it.
PORTABLE void bound_clusters(const Clustering *args, uint32_t place) {
    const Corners corners = args->tree.triangles.at[place];
    for (ClusterNode *node = &args->tree.nodes.at[args->keys.at[place] >> 3 * args->axis_bits]; node;) {
        const uint32_t *starts = node->links.starts;
        const uint32_t slot = (uint32_t)((place >= starts[1]) + (place >= starts[2]) + (place >= starts[3]));
        const Vec3 centre = vec3(node->centres[0][slot], node->centres[1][slot], node->centres[2][slot]);
        const Vec3 a = vec3_sub(corners.a, centre), b = vec3_sub(corners.b, centre),
                   c = vec3_sub(corners.c, centre);
        const float square = max_f32(max_f32(vec3_dot(a, a), vec3_dot(b, b)), vec3_dot(c, c));
        atomic_max_u32((uint32_t *)&node->limits[slot], bits_of_f32(FAR_IN_RADII * FAR_IN_RADII * square));
        node = node->links.inner >> slot & 1 ? &args->tree.nodes.at[cluster_child(&node->links, slot)] : NULL;
    }
}
