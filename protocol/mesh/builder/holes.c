#include "protocol/mesh/builder/holes.h"

#include <stdlib.h>

#include "kernels/base/stop.h"

typedef struct Flat {
    double x, y;
} Flat;

typedef struct Hole {
    uint32_t start, count, rightmost; // the last from `start`
    bool anticlockwise;
    double right;
} Hole;

// Twice the area, along the normal.
static DVec3 ring_area(const DVec3 *points, size_t count) {
    DVec3 sum = {0};
    for (size_t at = 2; at < count; at++) {
        sum = dvec3_add(sum,
                        dvec3_cross(dvec3_sub(points[at - 1], points[0]), dvec3_sub(points[at], points[0])));
    }
    return sum;
}

// Seen so that the outline runs anticlockwise.
static Flat flatten(DVec3 p, DVec3 normal) {
    const double largest = dvec3_largest(normal);
    return fabs(normal.z) == largest   ? (Flat){p.x, copysign(1, normal.z) * p.y}
           : fabs(normal.x) == largest ? (Flat){p.y, copysign(1, normal.x) * p.z}
                                       : (Flat){p.z, copysign(1, normal.y) * p.x};
}

// Positive if `c` lies to the left of the way from `a` to `b`.
static double side(Flat a, Flat b, Flat c) {
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

static bool opens_towards(Flat before, Flat corner, Flat after, Flat point) {
    const bool left_of_in = side(before, corner, point) >= 0, left_of_out = side(corner, after, point) >= 0;
    return side(before, corner, after) >= 0 ? left_of_in && left_of_out : left_of_in || left_of_out;
}

// The place in `ring` of a corner that can be seen from `from`. A ray along x meets an edge. The edge's right
// end will do unless corners lie between it and the ray, and then the one nearest to the ray's direction
// does.
static size_t find_visible(const Flat *flat, const uint32_t *ring, size_t count, Flat from) {
    Flat hit = {INFINITY, from.y};
    size_t best = 0;
    for (size_t at = 0; at < count; at++) {
        const Flat a = flat[ring[at]], b = flat[ring[(at + 1) % count]];
        const bool crosses = a.y <= from.y && from.y <= b.y && a.y < b.y;
        const double x = crosses ? a.x + (from.y - a.y) / (b.y - a.y) * (b.x - a.x) : INFINITY;
        if (x >= from.x && x < hit.x) {
            hit.x = x;
            best = a.y == from.y || (b.y != from.y && a.x > b.x) ? at : (at + 1) % count;
        }
    }
    const Flat end = flat[ring[best]];
    const double up = end.y < from.y ? -1 : 1;
    double least_slope = INFINITY;
    for (size_t at = 0; at < count; at++) {
        const Flat p = flat[ring[at]];
        const double slope = p.x > from.x ? up * (p.y - from.y) / (p.x - from.x) : INFINITY;
        if (slope >= 0 && p.x <= end.x && up * side(hit, end, p) >= 0 && up * side(end, from, p) >= 0 &&
            (slope < least_slope || (slope == least_slope && p.x < flat[ring[best]].x)) &&
            opens_towards(flat[ring[(at + count - 1) % count]], p, flat[ring[(at + 1) % count]], from)) {
            least_slope = slope;
            best = at;
        }
    }
    return best;
}

static int rightmost_first(const void *first, const void *second) {
    const Hole *a = first, *b = second;
    return a->right != b->right ? (a->right < b->right ? 1 : -1) : a->start < b->start ? -1 : 1;
}

uint32_t *holes_join(const DVec3 *points, const uint32_t *starts, size_t ring_count, Pool *pool,
                     Error *error) {
    const size_t hole_count = ring_count - 1;
    Flat *flat = pool_alloc(pool, starts[ring_count], sizeof *flat, error);
    Hole *holes = pool_alloc(pool, hole_count, sizeof *holes, error);
    uint32_t *ring = pool_alloc(pool, starts[ring_count] + 2 * hole_count, sizeof *ring, error);
    if (!flat || !holes || !ring) {
        return NULL;
    }
    size_t count = starts[1];
    const DVec3 normal = ring_area(points, count);
    for (uint32_t point = 0; point < starts[ring_count]; point++) {
        flat[point] = flatten(points[point], normal);
        ring[point] = point;
    }
    for (size_t index = 0; index < hole_count; index++) {
        Hole hole = {starts[index + 1], starts[index + 2] - starts[index + 1], .right = -INFINITY};
        hole.anticlockwise = dvec3_dot(ring_area(points + hole.start, hole.count), normal) > 0;
        for (uint32_t at = 0; at < hole.count; at++) {
            hole.rightmost = flat[hole.start + at].x > hole.right ? at : hole.rightmost;
            hole.right = flat[hole.start + hole.rightmost].x;
        }
        holes[index] = hole;
    }
    qsort(holes, hole_count, sizeof *holes, rightmost_first);
    for (const Hole *hole = holes; hole < holes + hole_count; hole++) {
        const size_t slit = find_visible(flat, ring, count, flat[hole->start + hole->rightmost]);
        memmove(ring + slit + hole->count + 2, ring + slit, (count - slit) * sizeof *ring);
        for (size_t step = 0; step <= hole->count; step++) {
            const size_t along = hole->anticlockwise ? hole->count - step : step;
            ring[slit + 1 + step] = hole->start + (hole->rightmost + along) % hole->count;
        }
        count += hole->count + 2;
        if (!stop_check(error)) {
            return NULL;
        }
    }
    return ring;
}
