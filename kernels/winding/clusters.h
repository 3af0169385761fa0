// This kernel computes generalised winding numbers, as in Barill et al., "Fast Winding Numbers for Soups and
// Clouds" (2018). A cluster of triangles that is far from the point stands for them all, by the first three
// terms of a series. Near triangles give their exact solid angles.
//
// The sum depends on how the triangles are clustered, so the clusters cannot be the nodes of the ray tree,
// whose shape may differ between devices. They have a tree of their own, which clustering.h builds.
#pragma once

#include "kernels/device/quanta.h"
#include "kernels/maths/float32.h"
#include "kernels/rays/ordering.h"

enum {
    CLUSTER_WIDTH = 4,
    CLUSTER_LEAF = 8,   // the most triangles in a cluster that is not divided
    CLUSTER_DEPTH = 48, // a level takes two bits of a triangle's key, or else of its number
    SERIES_TERMS = 15,  // the harmonics of degrees one to three
};

// A cluster is far beyond this many times its radius.
#define FAR_IN_RADII 2.25F

typedef struct ClusterLinks {
    uint32_t starts[CLUSTER_WIDTH + 1]; // of the slots' triangles
    uint32_t inner;                     // a bit for each slot that is divided by another node
    uint32_t first_node;                // those nodes follow each other
} ClusterLinks;

// Four clusters, laid out so that a CPU takes them all at once.
typedef struct ClusterNode {
    ALIGNED(16) float centres[3][CLUSTER_WIDTH];
    float limits[CLUSTER_WIDTH]; // the square of the distance at which each becomes far; negative if empty
    float series[SERIES_TERMS][CLUSTER_WIDTH];
    ClusterLinks links;
} ClusterNode;
DEVICE_POINTER(DeviceClusterNodes, ClusterNode);
DEVICE_POINTER(DeviceCorners, Corners);

typedef enum WindingFault {
    WINDING_SOUND,
    WINDING_MIXED,   // the surface is closed, but its faces are not wound alike
    WINDING_CANCELS, // it encloses no volume, as when every face is there both ways round
} WindingFault;

// Its coordinates are the mesh's times `scale`, which is a power of two that brings them within 1. The first
// nodes are the roots: one, or one for each part.
typedef struct ClusterTree {
    DeviceCorners triangles;
    DeviceClusterNodes nodes;
    float scale;
    WindingFault fault;
} ClusterTree;

// By the formula of Van Oosterom and Strackee (1983), for corners at these offsets from the point.
PORTABLE float triangle_solid_angle(Vec3 a, Vec3 b, Vec3 c) {
    const float to_a = vec3_length(a), to_b = vec3_length(b), to_c = vec3_length(c);
    const float volume = vec3_dot(a, vec3_cross(vec3_sub(b, a), vec3_sub(c, a)));
    const float base =
        to_a * to_b * to_c + vec3_dot(a, b) * to_c + vec3_dot(b, c) * to_a + vec3_dot(c, a) * to_b;
    return volume == 0 ? 0 : 2 * atan2_f32(volume, base);
}

// It gives 0 for a slot that is near, and says so.
PORTABLE float slot_solid_angle(const ClusterNode *node, uint32_t slot, Vec3 point, uint32_t *is_near) {
    const float dx = node->centres[0][slot] - point.x, dy = node->centres[1][slot] - point.y,
                dz = node->centres[2][slot] - point.z;
    const float square = fmaf(dx, dx, fmaf(dy, dy, dz * dz));
    // Two of Newton's steps from a guess in the exponent give 1 / distance to five digits.
    float per_length = f32_of_bits(0x5F375A86 - (bits_of_f32(square) >> 1));
    per_length *= fmaf(-0.5F * square * per_length, per_length, 1.5F);
    per_length *= fmaf(-0.5F * square * per_length, per_length, 1.5F);
    const float x = dx * per_length, y = dy * per_length, z = dz * per_length;
    const float zz = z * z, u = fmaf(x, x, -zz), v = fmaf(y, y, -zz);
#define TERM(number) node->series[number][slot]
    const float first = fmaf(TERM(0), x, fmaf(TERM(1), y, TERM(2) * z));
    const float second =
        fmaf(TERM(3), u, fmaf(TERM(4), v, fmaf(fmaf(TERM(5), y, TERM(6) * z), x, TERM(7) * y * z)));
    const float with_x = fmaf(TERM(8), fmaf(-2, zz, u), fmaf(TERM(9), v, TERM(14) * y * z)),
                with_y = fmaf(TERM(10), fmaf(-2, zz, v), TERM(11) * u),
                with_z = fmaf(TERM(12), fmaf(2.0F / 3, zz, u), TERM(13) * fmaf(2.0F / 3, zz, v));
#undef TERM
    const float third = fmaf(with_x, x, fmaf(with_y, y, with_z * z));
    const float angle = fmaf(fmaf(third, per_length, second), per_length, first) * per_length * per_length;
    *is_near = square <= node->limits[slot];
    return f32_of_bits(bits_of_f32(angle) & (*is_near - 1));
}

// Adds what is far in the node, and its near leaves. It gives the slots whose nodes must be opened.
PORTABLE uint32_t open_cluster_node(const ClusterTree *tree, uint32_t index, Vec3 point, float *sum) {
    const ClusterNode *node = &tree->nodes.at[index];
#ifdef __CUDA_ARCH__
    const ClusterNode copy = *node; // in wide loads
    const ClusterNode *clusters = &copy;
#else
    const ClusterNode *clusters = node;
#endif
    float angles[CLUSTER_WIDTH];
    uint32_t is_near[CLUSTER_WIDTH];
    for (uint32_t slot = 0; slot < CLUSTER_WIDTH; slot++) {
        angles[slot] = slot_solid_angle(clusters, slot, point, &is_near[slot]);
    }
    *sum += (angles[0] + angles[1]) + (angles[2] + angles[3]);
    const uint32_t near = is_near[0] | is_near[1] << 1 | is_near[2] << 2 | is_near[3] << 3;
    uint32_t leaves = near & ~clusters->links.inner;
    for (uint32_t at = 0, end = 0; at < end || leaves; at++) {
        if (at == end) {
            const uint32_t slot = count_ones(lowest_bit(leaves) - 1);
            leaves &= leaves - 1;
            at = node->links.starts[slot];
            end = node->links.starts[slot + 1];
        }
        const Corners corners = tree->triangles.at[at];
        *sum += triangle_solid_angle(vec3_sub(corners.a, point), vec3_sub(corners.b, point),
                                     vec3_sub(corners.c, point));
    }
    return near & clusters->links.inner;
}

PORTABLE void add_solid_angle(const ClusterTree *tree, uint32_t root, Vec3 point, const WorkMeter *meter,
                              uint32_t *steps, float *sum) {
    NodeGroup stack[CLUSTER_DEPTH], group = node_group_of_root(root);
    uint32_t depth = 0;
    do {
        for (; *steps < WORK_QUANTUM && !node_group_is_empty(group); ++*steps) {
            const uint32_t index = node_group_take(&group, lowest_bit(group.slots));
            if (!node_group_is_empty(group)) {
                stack[depth++] = group;
            }
            const ClusterLinks *links = &tree->nodes.at[index].links;
            group.first_node = links->first_node;
            group.slots = links->inner << NODE_WIDTH | open_cluster_node(tree, index, point, sum);
            if (node_group_is_empty(group) && depth > 0) {
                group = stack[--depth];
            }
        }
    } while (work_renew(meter, steps));
}

typedef struct WoundInstance {
    ClusterTree tree;
    uint32_t root;
} WoundInstance;
DEVICE_POINTER(DeviceWoundInstances, WoundInstance);

// One slice of points. Either column may be NULL.
typedef struct Winding {
    TopLevel top_level;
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
    for (uint32_t instance = 0; instance < args->top_level.instance_count && steps < WORK_QUANTUM;
         instance++) {
        const Placement *placement = top_level_placement(&args->top_level, instance);
        const WoundInstance wound = args->instances.at[instance];
        const Vec3 relative = dvec3_narrow(dvec3_sub(point, placement->to_top_level.offset));
        const Vec3 own = vec3_scale(placement_direction_to_mesh(placement, relative), wound.tree.scale);
        // From further off the mesh covers next to nothing of the view, and float32 would overflow.
        if (vec3_dot(own, own) < 0x1p60F) {
            add_solid_angle(&wound.tree, wound.root, own, &args->meter, &steps, &sum);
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
