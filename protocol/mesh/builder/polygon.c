// Ear clipping (Meisters, "Polygons have ears", 1975). Two things keep it from being quadratic: a corner is
// tested again only when a neighbour goes, and a test searches a tree of boxes over the points in Morton
// order. Neighbours wait at the back of the queue, which halves the ring in rounds and avoids fans of
// slivers.
#include "protocol/mesh/builder/polygon.h"

#include <stdlib.h>

#include "kernels/base/stop.h"

enum { LEAF_POINTS = 8, MOST_RETESTS = 16 };

// The queues in which corners wait, in the order in which they are taken. Only a polygon that has no area or
// crosses itself runs out of ears and takes from those after UNTESTED.
typedef enum Queue { FOLDED, UNTESTED, STRAIGHT, BLOCKED, REFLEX, QUEUE_COUNT } Queue;

typedef struct RingPoint {
    double x, y;
    uint32_t previous, next; // around the polygon
    uint32_t ahead, behind;  // in its queue, a circular list whose head is a point past the last corner
    bool blocks;             // still in the ring, and not convex
} RingPoint;

typedef struct SortedPoint {
    uint64_t key;
    uint32_t point;
} SortedPoint;

typedef struct Rectangle {
    double left, bottom, right, top;
} Rectangle;

typedef struct Ring {
    PolygonSplitter *splitter;
    RingPoint *points;
    uint32_t count;
    size_t leaves; // a power of two; box 1 is the root, and box n has the children 2n and 2n + 1
} Ring;

static const Rectangle NOWHERE = {INFINITY, INFINITY, -INFINITY, -INFINITY};

static Rectangle joined(Rectangle a, Rectangle b) {
    return (Rectangle){min_f64(a.left, b.left), min_f64(a.bottom, b.bottom), max_f64(a.right, b.right),
                       max_f64(a.top, b.top)};
}

static Rectangle with_point(Rectangle box, const RingPoint *point) {
    return joined(box, (Rectangle){point->x, point->y, point->x, point->y});
}

// Positive when (x, y) is to the left of the line from a to b.
static double side(const RingPoint *a, const RingPoint *b, double x, double y) {
    return (b->x - a->x) * (y - a->y) - (b->y - a->y) * (x - a->x);
}

static double turn_at(const Ring *ring, uint32_t corner) {
    const RingPoint *point = &ring->points[corner], *next = &ring->points[point->next];
    return side(&ring->points[point->previous], point, next->x, next->y);
}

static DVec3 normal_of(Vec3 a, Vec3 b, Vec3 c) {
    return dvec3_cross(dvec3_sub(vec3_widen(b), vec3_widen(a)), dvec3_sub(vec3_widen(c), vec3_widen(a)));
}

// Whether the triangles a b c and a c d both have area and face the same way.
static bool halves_agree(Vec3 a, Vec3 b, Vec3 c, Vec3 d) {
    const DVec3 first = normal_of(a, b, c), second = normal_of(a, c, d);
    return first.x * second.x + first.y * second.y + first.z * second.z > 0;
}

static void split_quad(const Vec3 *positions, const uint32_t *vertices, Triangle triangles[2]) {
    const Vec3 a = positions[vertices[0]], b = positions[vertices[1]], c = positions[vertices[2]],
               d = positions[vertices[3]];
    const bool from_second = !halves_agree(a, b, c, d) && halves_agree(b, c, d, a);
    triangles[0] = (Triangle){{0, 1, from_second ? 3 : 2}};
    triangles[1] = (Triangle){{from_second ? 1 : 0, 2, 3}};
}

// Drops the axis that the polygon faces most, so that coordinates stay exact, and makes it run anticlockwise.
static void project(Ring *ring, const Vec3 *positions, const uint32_t *vertices) {
    DVec3 normal = dvec3(0, 0, 0);
    for (uint32_t corner = 2; corner < ring->count; corner++) {
        normal = dvec3_add(normal, normal_of(positions[vertices[0]], positions[vertices[corner - 1]],
                                             positions[vertices[corner]]));
    }
    const double largest = dvec3_largest(normal);
    const int axis = fabs(normal.z) == largest ? 2 : fabs(normal.y) == largest;
    const double mirror = dvec3_axis(normal, axis) < 0 ? -1 : 1;
    for (uint32_t corner = 0; corner < ring->count; corner++) {
        const Vec3 position = positions[vertices[corner]];
        ring->points[corner] = (RingPoint){.x = vec3_axis(position, (axis + 1) % 3) * mirror,
                                           .y = vec3_axis(position, (axis + 2) % 3),
                                           .previous = (corner ? corner : ring->count) - 1,
                                           .next = corner + 1 < ring->count ? corner + 1 : 0,
                                           .ahead = corner,
                                           .behind = corner};
    }
}

static bool is_convex(const Ring *ring) {
    for (uint32_t corner = 0; corner < ring->count; corner++) {
        if (!(turn_at(ring, corner) > 0)) {
            return false;
        }
    }
    return true;
}

// The bits of the place of `value` in [low, high], with a zero after each.
static uint64_t spread_bits(double value, double low, double high) {
    uint64_t bits = high > low ? (uint64_t)((value - low) / (high - low) * UINT32_MAX) : 0;
    for (uint64_t shift = 16, mask = UINT32_MAX; shift > 0; shift /= 2) {
        mask ^= mask << shift;
        bits = (bits | bits << shift) & mask;
    }
    return bits;
}

static int compare_keys(const void *first, const void *second) {
    const SortedPoint *a = first, *b = second;
    return (a->key > b->key) - (a->key < b->key);
}

static bool build_tree(Ring *ring, Error *error) {
    PolygonSplitter *splitter = ring->splitter;
    ring->leaves = (size_t)1 << bit_width_u32((ring->count - 1) / LEAF_POINTS);
    if (!POOL_RESERVE(splitter->pool, splitter->sorted, splitter->sorted_capacity, ring->count, error) ||
        !POOL_RESERVE(splitter->pool, splitter->boxes, splitter->box_capacity, 2 * ring->leaves, error)) {
        return false;
    }
    Rectangle all = NOWHERE;
    for (uint32_t corner = 0; corner < ring->count; corner++) {
        all = with_point(all, &ring->points[corner]);
    }
    for (uint32_t corner = 0; corner < ring->count; corner++) {
        const RingPoint *point = &ring->points[corner];
        splitter->sorted[corner] = (SortedPoint){spread_bits(point->x, all.left, all.right) << 1 |
                                                     spread_bits(point->y, all.bottom, all.top),
                                                 corner};
    }
    qsort(splitter->sorted, ring->count, sizeof(SortedPoint), compare_keys);
    for (size_t leaf = 0; leaf < ring->leaves; leaf++) {
        Rectangle box = NOWHERE;
        for (size_t at = leaf * LEAF_POINTS; at < min_u64((leaf + 1) * LEAF_POINTS, ring->count); at++) {
            box = with_point(box, &ring->points[splitter->sorted[at].point]);
        }
        splitter->boxes[ring->leaves + leaf] = box;
    }
    for (size_t node = ring->leaves - 1; node > 0; node--) {
        splitter->boxes[node] = joined(splitter->boxes[2 * node], splitter->boxes[2 * node + 1]);
    }
    return true;
}

typedef struct Ear {
    const RingPoint *corners[3];
    Rectangle box;
} Ear;

static bool ear_meets(const Ear *ear, Rectangle box) {
    if (box.left > ear->box.right || box.right < ear->box.left || box.bottom > ear->box.top ||
        box.top < ear->box.bottom) {
        return false;
    }
    for (int edge = 0; edge < 3; edge++) {
        const RingPoint *a = ear->corners[edge], *b = ear->corners[(edge + 1) % 3];
        if (side(a, b, b->y < a->y ? box.right : box.left, b->x > a->x ? box.top : box.bottom) < 0) {
            return false;
        }
    }
    return true;
}

// A point on one of the ear's corners does not count: that is where a bridge to a hole comes back.
static bool point_blocks(const Ear *ear, const RingPoint *point) {
    for (int corner = 0; corner < 3; corner++) {
        if (ear->corners[corner]->x == point->x && ear->corners[corner]->y == point->y) {
            return false;
        }
    }
    return ear_meets(ear, with_point(NOWHERE, point));
}

static bool blocked_within(const Ring *ring, const Ear *ear, size_t node) {
    ring->splitter->work++;
    if (!ear_meets(ear, ring->splitter->boxes[node])) {
        return false;
    }
    if (node < ring->leaves) {
        return blocked_within(ring, ear, 2 * node) || blocked_within(ring, ear, 2 * node + 1);
    }
    const size_t first = (node - ring->leaves) * LEAF_POINTS;
    for (size_t at = first; at < min_u64(first + LEAF_POINTS, ring->count); at++) {
        const RingPoint *point = &ring->points[ring->splitter->sorted[at].point];
        ring->splitter->work++;
        if (point->blocks && point_blocks(ear, point)) {
            return true;
        }
    }
    return false;
}

static bool is_blocked(const Ring *ring, uint32_t corner) {
    const RingPoint *b = &ring->points[corner], *a = &ring->points[b->previous], *c = &ring->points[b->next];
    const Ear ear = {{a, b, c}, with_point(with_point(with_point(NOWHERE, a), b), c)};
    return blocked_within(ring, &ear, 1);
}

static void leave_queue(Ring *ring, uint32_t corner) {
    const RingPoint *point = &ring->points[corner];
    ring->points[point->ahead].behind = point->behind;
    ring->points[point->behind].ahead = point->ahead;
}

static void move_to(Ring *ring, uint32_t corner, Queue queue) {
    leave_queue(ring, corner);
    const uint32_t head = ring->count + queue, last = ring->points[head].ahead;
    ring->points[corner].ahead = last;
    ring->points[corner].behind = head;
    ring->points[last].behind = ring->points[head].ahead = corner;
}

// The corner at the front of the queue, or a number past the last corner.
static uint32_t first_in(const Ring *ring, Queue queue) {
    return ring->points[ring->count + queue].behind;
}

static void classify(Ring *ring, uint32_t corner) {
    RingPoint *b = &ring->points[corner];
    const RingPoint *a = &ring->points[b->previous], *c = &ring->points[b->next];
    const double turn = turn_at(ring, corner);
    const bool goes_on = (b->x - a->x) * (c->x - b->x) + (b->y - a->y) * (c->y - b->y) > 0;
    b->blocks = turn <= 0;
    move_to(ring, corner, turn > 0 ? UNTESTED : turn < 0 ? REFLEX : goes_on ? STRAIGHT : FOLDED);
}

// The next ear, or else the corner whose loss does least harm.
static uint32_t choose_corner(Ring *ring, uint32_t *retests) {
    for (Queue queue = FOLDED;;) {
        const uint32_t corner = first_in(ring, queue);
        if (corner >= ring->count) {
            queue++;
        } else if (queue == UNTESTED && !stop_is_asked(stop_heeded) && is_blocked(ring, corner)) {
            move_to(ring, corner, BLOCKED);
        } else if (queue == BLOCKED && *retests < MOST_RETESTS) {
            // What blocked these may have been a fold, which has gone without touching them.
            ++*retests;
            while (first_in(ring, BLOCKED) < ring->count) {
                move_to(ring, first_in(ring, BLOCKED), UNTESTED);
            }
            queue = UNTESTED;
        } else {
            return corner;
        }
    }
}

static bool clip_ears(Ring *ring, Triangle *triangles, Error *error) {
    for (uint32_t head = ring->count; head < ring->count + QUEUE_COUNT; head++) {
        ring->points[head] = (RingPoint){.ahead = head, .behind = head};
    }
    for (uint32_t corner = 0; corner < ring->count; corner++) {
        classify(ring, corner);
    }
    uint32_t retests = 0;
    for (uint32_t made = 0; made < ring->count - 2; made++) {
        const uint32_t corner = choose_corner(ring, &retests);
        if (!stop_check(error)) {
            return false;
        }
        if (ring->splitter->work > ring->splitter->work_limit) {
            return FAIL(error, ERROR_WORK_LIMIT,
                        "a polygon of %u corners is too tangled to split within max-work; save the mesh as "
                        "triangles",
                        ring->count);
        }
        RingPoint *point = &ring->points[corner];
        triangles[made] = (Triangle){{point->previous, corner, point->next}};
        leave_queue(ring, corner);
        point->blocks = false;
        ring->points[point->previous].next = point->next;
        ring->points[point->next].previous = point->previous;
        classify(ring, point->previous);
        classify(ring, point->next);
    }
    return true;
}

bool polygon_split(PolygonSplitter *splitter, const Vec3 *positions, const uint32_t *vertices, uint32_t count,
                   Triangle *triangles, Error *error) {
    if (count == 4) {
        split_quad(positions, vertices, triangles);
        return true;
    }
    if (count > 4) {
        if (!POOL_RESERVE(splitter->pool, splitter->points, splitter->point_capacity,
                          (size_t)count + QUEUE_COUNT, error)) {
            return false;
        }
        Ring ring = {.splitter = splitter, .points = splitter->points, .count = count};
        project(&ring, positions, vertices);
        if (!is_convex(&ring)) {
            return build_tree(&ring, error) && clip_ears(&ring, triangles, error);
        }
    }
    for (uint32_t corner = 2; corner < count; corner++) {
        triangles[corner - 2] = (Triangle){{0, corner - 1, corner}};
    }
    return true;
}
