// Lower bounds on the distance between parts of two bodies, by separating axes in float32.
//
// The gap between two shapes' shadows on any line is at most their distance. So no direction needs to be
// accurate, and no transform is inverted. The bounds only skip work: no answer depends on them.
#pragma once

#include "kernels/collide/bodies.h"

// More than all the rounding of a bound, in pair space.
#define SEPARATION_ROUNDING 0x1p-17F

// A body in pair space: the world, moved and scaled so that both bodies of a pair lie within 1 of zero.
typedef struct BodyView {
    Vec3 columns[3], offset; // from the mesh's space
    Vec3 axes[3];            // orthonormal, and along the columns unless those are sheared
} BodyView;

PORTABLE BodyView body_view(const Collider *collider, DVec3 offset, double unit) {
    const Transform columns = transform_with_axes(collider->to_world.rows);
    const DVec3 x = dvec3_scale(columns.rows[0], 1 / dvec3_length(columns.rows[0]));
    const DVec3 across = dvec3_cross(dvec3_cross(x, columns.rows[1]), x);
    const DVec3 y = dvec3_scale(across, 1 / dvec3_length(across));
    const BodyView view = {{dvec3_narrow(dvec3_scale(columns.rows[0], unit)),
                            dvec3_narrow(dvec3_scale(columns.rows[1], unit)),
                            dvec3_narrow(dvec3_scale(columns.rows[2], unit))},
                           dvec3_narrow(dvec3_scale(offset, unit)),
                           {dvec3_narrow(x), dvec3_narrow(y), dvec3_narrow(dvec3_cross(x, y))}};
    return view;
}

PORTABLE Vec3 view_point(const BodyView *view, Vec3 point) {
    const Vec3 partly = vec3_add_scaled(view->offset, view->columns[0], point.x);
    return vec3_add_scaled(vec3_add_scaled(partly, view->columns[1], point.y), view->columns[2], point.z);
}

// In pair space: a triangle with its corners at centre + arms[k], or a box with them at centre ± each arm.
typedef struct Piece {
    Vec3 centre, arms[3];
    bool is_triangle;
} Piece;

PORTABLE Piece piece_of_box(const BodyView *view, Box box) {
    const Vec3 half = vec3_scale(vec3_sub(box.max, box.min), 0.5F);
    const Piece piece = {view_point(view, vec3_add(box.min, half)),
                         {vec3_scale(view->columns[0], half.x), vec3_scale(view->columns[1], half.y),
                          vec3_scale(view->columns[2], half.z)},
                         false};
    return piece;
}

PORTABLE Piece piece_of_triangle(const BodyView *view, Corners corners) {
    const Vec3 a = view_point(view, corners.a), b = view_point(view, corners.b),
               c = view_point(view, corners.c);
    const Vec3 centre = vec3_scale(vec3_add(vec3_add(a, b), c), 1.0F / 3);
    const Piece piece = {centre, {vec3_sub(a, centre), vec3_sub(b, centre), vec3_sub(c, centre)}, true};
    return piece;
}

PORTABLE float piece_size(const Piece *piece) {
    return vec3_dot(piece->arms[0], piece->arms[0]) + vec3_dot(piece->arms[1], piece->arms[1]) +
           vec3_dot(piece->arms[2], piece->arms[2]);
}

// Of length 1, or zero if `v` is too short to tell.
PORTABLE Vec3 rough_unit(Vec3 v) {
    const float square = vec3_dot(v, v);
    return vec3_scale(v, square > 0x1p-120F ? 1 / sqrtf(square) : 0);
}

PORTABLE Vec3 piece_normal(const Piece *triangle) {
    return rough_unit(vec3_cross(triangle->arms[0], triangle->arms[1]));
}

typedef struct Shadow {
    float middle, half;
} Shadow;

PORTABLE Shadow piece_shadow(const Piece *piece, Vec3 way) {
    const float a = vec3_dot(way, piece->arms[0]), b = vec3_dot(way, piece->arms[1]),
                c = vec3_dot(way, piece->arms[2]);
    Shadow shadow = {vec3_dot(way, piece->centre), fabsf(a) + fabsf(b) + fabsf(c)};
    if (piece->is_triangle) {
        const float low = min_f32(min_f32(a, b), c), high = max_f32(max_f32(a, b), c);
        shadow.middle += (low + high) / 2;
        shadow.half = (high - low) / 2;
    }
    return shadow;
}

PORTABLE bool pieces_apart_along(const Piece *first, const Piece *second, Vec3 way, float reach) {
    const Shadow one = piece_shadow(first, way), other = piece_shadow(second, way);
    return fabsf(one.middle - other.middle) - one.half - other.half > reach;
}

// `hint` is a direction that has served before, or zero.
PORTABLE bool triangles_are_apart(const Piece *first, const Piece *second, Vec3 hint, float reach) {
    return pieces_apart_along(first, second, hint, reach) ||
           pieces_apart_along(first, second, rough_unit(vec3_sub(first->centre, second->centre)), reach) ||
           pieces_apart_along(first, second, piece_normal(first), reach) ||
           pieces_apart_along(first, second, piece_normal(second), reach);
}

// A node's boxes in its mesh's space, laid out so that a CPU takes all the slots at once.
typedef struct SlotBoxes {
    float centres[3][NODE_WIDTH], halves[3][NODE_WIDTH];
} SlotBoxes;

PORTABLE void slot_boxes_of(const Node *node, SlotBoxes *boxes) {
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        const float step = node_length(node, axis) / 2, corner = vec3_axis(node->corner, axis);
        const uint32_t *words = node->planes[axis];
        const uint32_t pairs[NODE_WIDTH] = {words[0], words[0] >> 8, words[1], words[1] >> 8,
                                            words[2], words[2] >> 8, words[3], words[3] >> 8};
        for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
            const int32_t low = (int32_t)(pairs[slot] & 255), high = (int32_t)(pairs[slot] >> 16 & 255);
            boxes->centres[axis][slot] = (float)(low + high) * step + corner;
            boxes->halves[axis][slot] = (float)(high - low) * step;
        }
    }
}

// Raises each slot's square to that of its gaps from the piece along these orthonormal directions.
PORTABLE void part_along(const SlotBoxes *boxes, const BodyView *view, const Piece *piece, const Vec3 *ways,
                         int way_count, float squares[NODE_WIDTH]) {
    float sums[NODE_WIDTH] = {0};
    for (int way = 0; way < way_count; way++) {
        const Shadow shadow = piece_shadow(piece, ways[way]);
        const float x = vec3_dot(ways[way], view->columns[0]), y = vec3_dot(ways[way], view->columns[1]),
                    z = vec3_dot(ways[way], view->columns[2]);
        const float base = vec3_dot(ways[way], view->offset) - shadow.middle;
        for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
            const float between = base + x * boxes->centres[0][slot] + y * boxes->centres[1][slot] +
                                  z * boxes->centres[2][slot];
            const float gap = fabsf(between) - shadow.half - fabsf(x) * boxes->halves[0][slot] -
                              fabsf(y) * boxes->halves[1][slot] - fabsf(z) * boxes->halves[2][slot];
            sums[slot] += gap * (gap + fabsf(gap)); // twice the square if it is positive, with no branch
        }
    }
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        squares[slot] = max_f32(sums[slot] / 2, squares[slot]);
    }
}

// The squares of the slots' distances from a piece of the other body, or less.
PORTABLE void slot_separations(const Node *node, const BodyView *view, const BodyView *other,
                               const Piece *piece, Vec3 hint, float squares[NODE_WIDTH]) {
    SlotBoxes boxes;
    slot_boxes_of(node, &boxes);
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        squares[slot] = 0;
    }
    part_along(&boxes, view, piece, view->axes, 3, squares);
    part_along(&boxes, view, piece, other->axes, 3, squares);
    if (piece->is_triangle) {
        const Vec3 normal = piece_normal(piece);
        part_along(&boxes, view, piece, &normal, 1, squares);
    }
    if (vec3_dot(hint, hint) > 0) {
        part_along(&boxes, view, piece, &hint, 1, squares);
    }
}
