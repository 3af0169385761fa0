// This kernel finds bodies that lie inside others. Where two surfaces do not meet, each connected shell of
// one is wholly inside the other or wholly outside, so one vertex of each shell, its anchor, decides.
//
// Lines through the anchor vote as in kernels/rays/inside.h, but they run along the world's axes and use
// exact signs, since an anchor may lie a single rounding away from the other surface.
#pragma once

#include "kernels/collide/sweep.h"
#include "kernels/rays/parity.h"

typedef struct AnchorRange {
    uint32_t first, count;
} AnchorRange;
DEVICE_POINTER(DeviceAnchorRanges, AnchorRange);

typedef struct Containing {
    Sweep sweep;
    DeviceAnchorRanges ranges; // by instance
    DeviceVec3 anchors;
    DeviceDVec3 inner; // by pair: the anchor that is inside, if one is
} Containing;

// As turn_sign, with a point on the edge's line moved off it by (e, e^2).
PORTABLE int strict_turn_sign(DVec3 from, DVec3 to, DVec3 point, int axis) {
    const DVec3 edge = dvec3_sub(to, from);
    const int turn = turn_sign(from, to, point, axis), rise = sign_of(dvec3_axis(edge, (axis + 2) % 3));
    return turn ? turn : rise ? -rise : sign_of(dvec3_axis(edge, (axis + 1) % 3));
}

PORTABLE void cross_exactly(LineCrossings *line, const WorldTriangle *triangle, DVec3 point, int axis) {
    const DVec3 *corners = triangle->corners;
    int turns = 0;
    for (int edge = 0; edge < 3; edge++) {
        turns += strict_turn_sign(corners[edge], corners[(edge + 1) % 3], point, axis);
    }
    if (turns == 3 || turns == -3) {
        const DVec3 normal =
            dvec3_cross(dvec3_sub(corners[1], corners[0]), dvec3_sub(corners[2], corners[0]));
        const double t = dvec3_dot(normal, dvec3_sub(corners[0], point)) / dvec3_axis(normal, axis);
        line_add_crossing(line, (float)t, turns * side_sign(corners[0], corners[1], corners[2], point) > 0);
    }
}

PORTABLE uint32_t body_parities(const Sweep *args, uint32_t body, DVec3 point, int axis, uint32_t *steps) {
    const Collider *collider = &args->bodies.colliders.at[body];
    const Placement *placement = body_placement(&args->bodies, body);
    const DVec3 along = dvec3(axis == 0 ? INFINITY : 0, axis == 1 ? INFINITY : 0, axis == 2 ? INFINITY : 0);
    const DBox path = {dvec3_sub(point, along), dvec3_add(point, along)};
    float distances[MOST_KEPT_CROSSINGS];
    LineCrossings line = {0, 0, distances};
    NodeGroup stack[TREE_DEPTH + 1];
    stack[0] = node_group_of_root(placement->root);
    for (uint32_t depth = 1; depth > 0 && work_step(&args->meter, steps);) {
        NodeGroup *group = &stack[depth - 1];
        const Node *node = &placement->nodes.at[node_group_take(group, lowest_bit(group->slots))];
        depth -= node_group_is_empty(*group);
        uint32_t near = 0;
        for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
            const DVec3 gaps = box_gaps(place_box(collider, node_box(node, slot)), path);
            near |= dvec3_largest(gaps) <= collider->slack ? slot_bits(slot) & node->contents : 0;
        }
        if (near & NODE_INNER_BITS) {
            stack[depth++] = node_group(node, near);
        }
        for (LeafGroup leaves = leaf_group(node, near); leaves.waiting;) {
            const WorldTriangle triangle =
                place_triangle(collider, leaf_corners(&placement->leaves.at[leaf_group_take(&leaves)]));
            cross_exactly(&line, &triangle, point, axis);
        }
    }
    return line_parities(&line);
}

PORTABLE bool body_contains(const Sweep *args, uint32_t body, DVec3 point, uint32_t *steps) {
    if (dvec3_largest(box_gaps(args->bodies.boxes.at[body], segment_box(point, point))) > 0) {
        return false;
    }
    uint32_t inside = 0, outside = 0;
    for (int axis = 0; axis < 3 && max_u32(inside, outside) < VOTES_TO_WIN; axis++) {
        const uint32_t parities = body_parities(args, body, point, axis, steps);
        inside += parities == ODD_BOTH_WAYS;
        outside += parities == 0;
    }
    return inside > outside;
}

PORTABLE void find_contained(const Containing *args, uint32_t pair) {
    const Sweep *sweep = &args->sweep;
    const uint32_t owner = contact_owner(sweep, pair);
    uint32_t steps = 0;
    for (int side = 0; side < 2 && !pair_is_settled(sweep, owner, pair); side++) {
        const uint32_t body = paired_body(&sweep->bodies, pair, side);
        const AnchorRange range = args->ranges.at[body % sweep->bodies.top_level.instance_count];
        for (uint32_t at = 0; at < range.count && work_step(&sweep->meter, &steps); at++) {
            const DVec3 anchor =
                place_vertex(&sweep->bodies.colliders.at[body], args->anchors.at[range.first + at]);
            if (body_contains(sweep, paired_body(&sweep->bodies, pair, 1 - side), anchor, &steps)) {
                args->inner.at[pair] = anchor;
                note_contact(sweep, owner, pair);
                return;
            }
        }
    }
}
