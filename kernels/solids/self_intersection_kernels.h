// These kernels find the pairs of a mesh's triangles that meet other than at the corners and edges that they
// share. Each triangle walks the mesh's own tree, and every verdict is exact. Triangles with no area are left
// out.
#pragma once

#include "kernels/bvh/tree.h"
#include "kernels/collide/triangles.h"

typedef struct SelfSearch {
    Tree tree;
    DeviceU8 degenerate; // by triangle
    WorkMeter meter;
    uint32_t first_leaf;
    DeviceU8 offenders; // by leaf: it is the lower triangle of a pair. Written when counting, and read when
                        // listing
    DeviceU64 total;
    DeviceU64 pairs; // NULL when counting; else in no order, with the lower triangle above the higher
} SelfSearch;

PORTABLE Box corners_box(Corners corners) {
    const Box box = {vec3_min(vec3_min(corners.a, corners.b), corners.c),
                     vec3_max(vec3_max(corners.a, corners.b), corners.c)};
    return box;
}

PORTABLE bool same_position(Vec3 a, Vec3 b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

// A bit for each corner of `own` that `other` has too.
PORTABLE uint32_t shared_corners(Corners own, Corners other) {
    uint32_t shared = 0;
    for (int corner = 0; corner < 3; corner++) {
        const Vec3 at = corner == 0 ? own.a : corner == 1 ? own.b : own.c;
        shared |=
            (uint32_t)(same_position(at, other.a) || same_position(at, other.b) || same_position(at, other.c))
            << corner;
    }
    return shared;
}

// It starts at the odd corner out: the only one that is shared, or the only one that is not.
PORTABLE WorldTriangle from_odd_corner(Corners corners, uint32_t shared) {
    const uint32_t odd = count_ones(shared) == 2 ? 7 ^ shared : shared;
    const WorldTriangle turned = {{vec3_widen(odd == 2   ? corners.b
                                              : odd == 4 ? corners.c
                                                         : corners.a),
                                   vec3_widen(odd == 2   ? corners.c
                                              : odd == 4 ? corners.a
                                                         : corners.b),
                                   vec3_widen(odd == 2   ? corners.a
                                              : odd == 4 ? corners.b
                                                         : corners.c)}};
    return turned;
}

// With an edge in common, they overlap only if they lie in one plane and on one side of the edge.
PORTABLE bool triangles_fold(const WorldTriangle both[2]) {
    const DVec3 from = both[0].corners[1], to = both[0].corners[2];
    for (int axis = 0; axis < 3; axis++) {
        if (turn_sign(from, to, both[0].corners[0], axis) != turn_sign(from, to, both[1].corners[0], axis)) {
            return false;
        }
    }
    return side_sign(from, to, both[0].corners[0], both[1].corners[0]) == 0;
}

// Whether both edges from the first corner point along `normal`, by more than float64 could round.
PORTABLE bool opens_towards(const WorldTriangle *triangle, DVec3 normal) {
    bool opens = true;
    for (int end = 1; end < 3; end++) {
        const DVec3 edge = dvec3_sub(triangle->corners[end], triangle->corners[0]);
        opens &= dvec3_dot(edge, normal) > 0x1p-45 * dvec3_largest(edge) * dvec3_largest(normal);
    }
    return opens;
}

PORTABLE DVec3 median_from_first_corner(const WorldTriangle *triangle) {
    return dvec3_sub(dvec3_scale(dvec3_add(triangle->corners[1], triangle->corners[2]), 0.5),
                     triangle->corners[0]);
}

// With a corner in common, whether the plane midway between their medians separates them. That spares the
// triangles of a flat fan the exact arithmetic that their being in one plane would call for.
PORTABLE bool triangles_diverge(const WorldTriangle both[2]) {
    const DVec3 one = median_from_first_corner(&both[0]), other = median_from_first_corner(&both[1]);
    const DVec3 normal =
        dvec3_sub(dvec3_scale(one, dvec3_length(other)), dvec3_scale(other, dvec3_length(one)));
    return opens_towards(&both[0], normal) && opens_towards(&both[1], dvec3_scale(normal, -1));
}

// With a corner in common, they meet elsewhere only if the far edge of one meets the other.
PORTABLE bool far_edges_meet(const WorldTriangle both[2]) {
    for (int one = 0; one < 2; one++) {
        const DVec3 *own = both[one].corners, *plane = both[1 - one].corners;
        int sides[2];
        for (int end = 0; end < 2; end++) {
            sides[end] = side_sign(plane[0], plane[1], plane[2], own[1 + end]);
        }
        if (sides[0] * sides[1] > 0) {
            return false;
        }
        if (segment_meets_triangle(own[1], own[2], &both[1 - one], sides[0] == sides[1])) {
            return true;
        }
    }
    return false;
}

PORTABLE bool triangles_clash(Corners one, Corners other) {
    const uint32_t shared = shared_corners(one, other), count = count_ones(shared);
    const WorldTriangle both[2] = {from_odd_corner(one, shared),
                                   from_odd_corner(other, shared_corners(other, one))};
    return count == 0   ? triangles_meet(both)
           : count == 1 ? !triangles_diverge(both) && far_edges_meet(both)
                        : count == 3 || triangles_fold(both);
}

PORTABLE uint32_t contents_overlapping(const Node *node, Box box) {
    uint32_t near = 0;
    UNROLLED
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        near |= box_overlaps(node_box(node, slot), box) ? slot_bits(slot) : 0;
    }
    return near & node->contents;
}

PORTABLE void find_self_intersections(const SelfSearch *args, uint32_t index) {
    const uint32_t leaf = args->first_leaf + index, own = leaf_triangle(&args->tree.leaves.at[leaf]);
    const Corners corners = leaf_corners(&args->tree.leaves.at[leaf]);
    const Box box = corners_box(corners);
    NodeGroup stack[TREE_DEPTH + 1];
    stack[0] = node_group_of_root(0);
    uint32_t depth = args->pairs.at ? args->offenders.at[leaf] : !args->degenerate.at[own], steps = 0,
             found = 0;
    LeafGroup leaves = {0, 0, 0};
    while ((leaves.waiting || depth > 0) && work_step(&args->meter, &steps)) {
        if (!leaves.waiting) {
            NodeGroup *group = &stack[depth - 1];
            const Node node = args->tree.nodes.at[node_group_take(group, lowest_bit(group->slots))];
            const uint32_t near = contents_overlapping(&node, box);
            depth -= node_group_is_empty(*group);
            if (near & NODE_INNER_BITS) {
                stack[depth++] = node_group(&node, near);
            }
            leaves = leaf_group(&node, near);
            continue;
        }
        const Leaf *candidate = &args->tree.leaves.at[leaf_group_take(&leaves)];
        const uint32_t other = leaf_triangle(candidate);
        if (other > own && box_overlaps(box, corners_box(leaf_corners(candidate))) &&
            !args->degenerate.at[other] && triangles_clash(corners, leaf_corners(candidate))) {
            found++;
            if (args->pairs.at) {
                args->pairs.at[atomic_add_u64(args->total.at, 1)] = (uint64_t)own << 32 | other;
            }
        }
    }
    if (!args->pairs.at) {
        args->offenders.at[leaf] = found > 0;
        if (found > 0) {
            atomic_add_u64(args->total.at, found);
        }
    }
}

// Makes each sorted key a row of two numbers, with the lower triangle first.
PORTABLE void unpack_self_intersections(const SelfSearch *args, uint32_t index) {
    const uint64_t key = args->pairs.at[index];
    args->pairs.at[index] = key << 32 | key >> 32;
}
