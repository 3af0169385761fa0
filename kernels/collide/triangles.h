// These functions compare two triangles in world space. The intersection test is exact, and the nearest
// points are computed in float64. A triangle includes its boundary, and may be degenerate (a segment or a
// point).
#pragma once

#include "kernels/collide/predicates.h"

typedef struct WorldTriangle {
    DVec3 corners[3];
} WorldTriangle;

PORTABLE DBox segment_box(DVec3 from, DVec3 to) {
    const DBox box = {dvec3_min(from, to), dvec3_max(from, to)};
    return box;
}

// By axis, how far apart the boxes are.
PORTABLE DVec3 box_gaps(DBox a, DBox b) {
    return dvec3_max(dvec3_max(dvec3_sub(a.min, b.max), dvec3_sub(b.min, a.max)), dvec3(0, 0, 0));
}

// Segments in one plane meet if they do in every view, since at least one view does not flatten the plane.
PORTABLE bool segments_meet(DVec3 p, DVec3 q, DVec3 r, DVec3 s) {
    if (dvec3_largest(box_gaps(segment_box(p, q), segment_box(r, s))) > 0) {
        return false;
    }
    for (int test = 0; test < 6; test++) {
        const DVec3 ends[4] = {p, q, r, s}, *line = &ends[test % 2 * 2], *other = &ends[2 - test % 2 * 2];
        if (turn_sign(line[0], line[1], other[0], test / 2) *
                turn_sign(line[0], line[1], other[1], test / 2) >
            0) {
            return false;
        }
    }
    return side_sign(p, q, r, s) == 0;
}

// Of a point in the triangle's plane. A collapsed triangle surrounds nothing.
PORTABLE bool triangle_surrounds(const WorldTriangle *triangle, DVec3 point) {
    for (int axis = 0; axis < 3; axis++) {
        int turns = 0;
        for (int edge = 0; edge < 3; edge++) {
            turns += turn_sign(triangle->corners[edge], triangle->corners[(edge + 1) % 3], point, axis);
        }
        if (turns == 3 || turns == -3) {
            return true;
        }
    }
    return false;
}

// `flat` says that the two lie in one plane or that the triangle has none; else the segment reaches its
// plane.
PORTABLE bool segment_meets_triangle(DVec3 p, DVec3 q, const WorldTriangle *triangle, bool flat) {
    bool left = false, right = false;
    for (int edge = 0; edge < 3; edge++) {
        const DVec3 from = triangle->corners[edge], to = triangle->corners[(edge + 1) % 3];
        if (flat && segments_meet(p, q, from, to)) {
            return true;
        }
        const int side = flat ? 0 : side_sign(p, q, from, to);
        left |= side > 0;
        right |= side < 0;
    }
    return flat ? triangle_surrounds(triangle, p) : !(left && right);
}

// If two triangles meet, an edge of one meets the other.
PORTABLE bool triangles_meet(const WorldTriangle both[2]) {
    int sides[2][3];
    for (int one = 0; one < 2; one++) {
        const DVec3 *plane = both[1 - one].corners;
        for (int corner = 0; corner < 3; corner++) {
            sides[one][corner] = side_sign(plane[0], plane[1], plane[2], both[one].corners[corner]);
        }
        if (sides[one][0] * sides[one][1] > 0 && sides[one][0] * sides[one][2] > 0) {
            return false;
        }
    }
    for (int edge = 0; edge < 6; edge++) {
        const int one = edge / 3, from = edge % 3, to = (edge + 1) % 3;
        if (sides[one][from] * sides[one][to] <= 0 &&
            segment_meets_triangle(both[one].corners[from], both[one].corners[to], &both[1 - one],
                                   sides[one][from] == sides[one][to])) {
            return true;
        }
    }
    return false;
}

// The nearest two points so far. Every candidate truly lies on the triangles, so a sliver's poor normal can
// never make them seem nearer than they are.
typedef struct Approach {
    double distance_squared;
    DVec3 midpoint;
    DVec3 apart; // from the first triangle's point to the second's
} Approach;

// One point is `near`, and the other `apart` from it.
PORTABLE void approach_offer(Approach *best, DVec3 near, DVec3 apart) {
    const double distance_squared = dvec3_dot(apart, apart);
    if (distance_squared < best->distance_squared) {
        best->distance_squared = distance_squared;
        best->midpoint = dvec3_add_scaled(near, apart, 0.5);
        best->apart = apart;
    }
}

// The share of `edge` that brings its start nearest to `offset` from it.
PORTABLE double share_toward(DVec3 edge, DVec3 offset) {
    return clamp_f64(dvec3_dot(edge, offset) / dvec3_dot(edge, edge), 0, 1);
}

// Starts where the two lines are nearest, and then keeps each point on its segment in turn.
PORTABLE void approach_edges(Approach *best, DVec3 p, DVec3 q, DVec3 r, DVec3 s) {
    const DVec3 first = dvec3_sub(q, p), second = dvec3_sub(s, r), between = dvec3_sub(r, p);
    const DVec3 normal = dvec3_cross(first, second);
    const double start = share_toward(normal, dvec3_cross(between, second));
    const double along_second = share_toward(second, dvec3_sub(dvec3_scale(first, start), between));
    const DVec3 target = dvec3_add_scaled(between, second, along_second);
    const DVec3 source = dvec3_scale(first, share_toward(first, target));
    approach_offer(best, dvec3_add(p, source), dvec3_sub(target, source));
}

// The inside of a face, against the start of an edge and the point where that edge crosses the face's plane.
PORTABLE void approach_face(Approach *best, DVec3 p, DVec3 q, const WorldTriangle *face) {
    const DVec3 corner = face->corners[0], edge = dvec3_sub(q, p), start = dvec3_sub(p, corner);
    const DVec3 u = dvec3_sub(face->corners[1], corner), v = dvec3_sub(face->corners[2], corner);
    const DVec3 normal = dvec3_cross(u, v);
    const double crossing = clamp_f64(-dvec3_dot(normal, start) / dvec3_dot(normal, edge), 0, 1);
    for (int candidate = 0; candidate < 2; candidate++) {
        const DVec3 point = dvec3_add_scaled(start, edge, candidate * crossing);
        const double along_u = dvec3_dot(dvec3_cross(point, v), normal) / dvec3_dot(normal, normal);
        const double along_v = dvec3_dot(dvec3_cross(u, point), normal) / dvec3_dot(normal, normal);
        if (along_u >= 0 && along_v >= 0 && along_u + along_v <= 1) {
            const DVec3 foot = dvec3_add_scaled(dvec3_scale(u, along_u), v, along_v);
            approach_offer(best, dvec3_add(corner, foot), dvec3_sub(point, foot));
        }
    }
}

PORTABLE Approach triangles_approach(const WorldTriangle both[2]) {
    Approach best = {INFINITY, {0, 0, 0}, {0, 0, 0}};
    const DVec3 *first = both[0].corners, *second = both[1].corners;
    for (int edges = 0; edges < 9; edges++) {
        const int one = edges / 3, other = edges % 3;
        approach_edges(&best, first[one], first[(one + 1) % 3], second[other], second[(other + 1) % 3]);
    }
    for (int edge = 0; edge < 6; edge++) {
        const DVec3 *corners = both[edge / 3].corners;
        const double before = best.distance_squared;
        approach_face(&best, corners[edge % 3], corners[(edge + 1) % 3], &both[1 - edge / 3]);
        if (edge < 3 && best.distance_squared < before) {
            best.apart = dvec3_scale(best.apart, -1); // it was from the face, which is the second triangle
        }
    }
    return best;
}
