#include "kernels/maths/transform.h"

// diagonal * I + outer * v v' + skew * [v]x, the form of every rotation.
static Transform rotation_about(DVec3 v, double diagonal, double outer, double skew) {
    const DVec3 s = dvec3_scale(v, skew);
    return (Transform){.rows = {dvec3_add_scaled(dvec3(diagonal, -s.z, s.y), v, outer * v.x),
                                dvec3_add_scaled(dvec3(s.z, diagonal, -s.x), v, outer * v.y),
                                dvec3_add_scaled(dvec3(-s.y, s.x, diagonal), v, outer * v.z)}};
}

Transform transform_rotation(DVec3 axis, double degrees) {
    const SinCos angle = sincos_degrees(degrees);
    return rotation_about(dvec3_unit(axis), angle.cos, 1 - angle.cos, angle.sin);
}

Transform transform_quaternion(DVec3 vector, double scalar) {
    const double largest = max_f64(dvec3_largest(vector), fabs(scalar));
    const DVec3 v = dvec3(vector.x / largest, vector.y / largest, vector.z / largest);
    const double w = scalar / largest, across = dvec3_dot(v, v), square = w * w + across;
    return rotation_about(v, (w * w - across) / square, 2 / square, 2 * w / square);
}

Transform transform_inverse(const Transform *transform) {
    const double determinant = transform_determinant(transform);
    DVec3 cofactors[3];
    for (int row = 0; row < 3; row++) {
        const DVec3 cross = dvec3_cross(transform->rows[(row + 1) % 3], transform->rows[(row + 2) % 3]);
        cofactors[row] = dvec3(cross.x / determinant, cross.y / determinant, cross.z / determinant);
    }
    Transform inverse = transform_with_axes(cofactors);
    inverse.offset = dvec3_sub(dvec3(0, 0, 0), transform_direction(&inverse, transform->offset));
    return inverse;
}
