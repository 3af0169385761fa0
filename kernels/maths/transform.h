// Affine maps in float64.
#pragma once

#include "kernels/maths/vector.h"

BEGIN_C

// p -> (rows[0] . p, rows[1] . p, rows[2] . p) + offset
typedef struct Transform {
    DVec3 rows[3];
    DVec3 offset;
} Transform;

PORTABLE Transform transform_identity(void) {
    const Transform identity = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {0, 0, 0}};
    return identity;
}

PORTABLE DVec3 transform_direction(const Transform *transform, DVec3 v) {
    return dvec3(dvec3_dot(transform->rows[0], v), dvec3_dot(transform->rows[1], v),
                 dvec3_dot(transform->rows[2], v));
}

PORTABLE DVec3 transform_point(const Transform *transform, DVec3 point) {
    return dvec3_add(transform_direction(transform, point), transform->offset);
}

// Negative for a mirroring.
PORTABLE double transform_determinant(const Transform *transform) {
    return dvec3_dot(transform->rows[0], dvec3_cross(transform->rows[1], transform->rows[2]));
}

// With no offset. Given a transform's rows, it gives the transpose.
PORTABLE Transform transform_with_axes(const DVec3 columns[3]) {
    const Transform transform = {{{columns[0].x, columns[1].x, columns[2].x},
                                  {columns[0].y, columns[1].y, columns[2].y},
                                  {columns[0].z, columns[1].z, columns[2].z}},
                                 {0, 0, 0}};
    return transform;
}

// `first`, and then `second`.
PORTABLE Transform transform_then(const Transform *first, const Transform *second) {
    const Transform columns = transform_with_axes(first->rows);
    const Transform both = {{transform_direction(&columns, second->rows[0]),
                             transform_direction(&columns, second->rows[1]),
                             transform_direction(&columns, second->rows[2])},
                            transform_point(second, first->offset)};
    return both;
}

// Anticlockwise about an axis that is not zero.
Transform transform_rotation(DVec3 axis, double degrees);

// Of the quaternion (vector, scalar), which need not have length 1 but is not zero.
Transform transform_quaternion(DVec3 vector, double scalar);

// Whether it flattens space, to within rounding. Scale alone, however uneven, does not.
PORTABLE bool transform_is_singular(const Transform *transform) {
    // With the columns at length 1 the determinant measures only their angles.
    Transform columns = transform_with_axes(transform->rows);
    for (int column = 0; column < 3; column++) {
        columns.rows[column] = dvec3_unit(columns.rows[column]);
    }
    const double volume = fabs(transform_determinant(transform));
    return !(fabs(transform_determinant(&columns)) > 1e-14 && volume >= 0x1p-1022 && volume < INFINITY);
}

// Of a transform that is not singular.
Transform transform_inverse(const Transform *transform);

// The most that the row makes of any corner of the box. With the corners swapped, it is the least.
PORTABLE double row_extreme(DVec3 row, DVec3 low, DVec3 high) {
    const DBox box = {low, high};
    return dvec3_dot(row, dbox_corner_towards(box, row));
}

// The box around the moved corners of a box that is not empty. Rounding keeps order, so it holds every point
// that transform_point moves from inside.
PORTABLE DBox transform_box(const Transform *transform, DBox box) {
    const DVec3 *rows = transform->rows;
    const DVec3 least = dvec3(row_extreme(rows[0], box.max, box.min), row_extreme(rows[1], box.max, box.min),
                              row_extreme(rows[2], box.max, box.min));
    const DVec3 most = dvec3(row_extreme(rows[0], box.min, box.max), row_extreme(rows[1], box.min, box.max),
                             row_extreme(rows[2], box.min, box.max));
    const DBox moved = {dvec3_add(least, transform->offset), dvec3_add(most, transform->offset)};
    return moved;
}

END_C
