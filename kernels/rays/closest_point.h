// The point of a triangle that is nearest to the origin, in float64.
#pragma once

#include "kernels/maths/vector.h"

PORTABLE DVec3 segment_closest_point(DVec3 a, DVec3 b) {
    const DVec3 along = dvec3_sub(b, a);
    const double reached = -dvec3_dot(a, along), length = dvec3_dot(along, along);
    return reached <= 0 ? a : reached >= length ? b : dvec3_add_scaled(a, along, reached / length);
}

// Whichever way round its ends are given, so that the triangles that share an edge tie exactly.
PORTABLE DVec3 edge_closest_point(DVec3 a, DVec3 b) {
    const bool swapped = a.x != b.x ? a.x > b.x : a.y != b.y ? a.y > b.y : a.z > b.z;
    return segment_closest_point(swapped ? b : a, swapped ? a : b);
}

PORTABLE DVec3 nearer_point(DVec3 a, DVec3 b) {
    return dvec3_dot(b, b) < dvec3_dot(a, a) ? b : a;
}

// A triangle too thin to have a good normal is its edges, which are then nearer together than float32 can
// tell.
PORTABLE DVec3 triangle_closest_point(DVec3 a, DVec3 b, DVec3 c) {
    const DVec3 ab = dvec3_sub(b, a), ac = dvec3_sub(c, a), normal = dvec3_cross(ab, ac);
    const DVec3 aside = dvec3_cross(a, normal);
    const double area = dvec3_dot(normal, normal), at_b = dvec3_dot(aside, ac), at_c = -dvec3_dot(aside, ab);
    // What is over an edge, to within rounding, is left to the edge.
    const bool over = min_f64(min_f64(at_b, at_c), area - at_b - at_c) > 0x1p-44 * area;
    if (over && area > 0x1p-50 * dvec3_dot(ab, ab) * dvec3_dot(ac, ac)) {
        return dvec3_scale(normal, dvec3_dot(normal, a) / area);
    }
    return nearer_point(nearer_point(edge_closest_point(a, b), edge_closest_point(b, c)),
                        edge_closest_point(c, a));
}
