// The search for the triangle that is nearest to a point. In a point cloud it finds a point, not its sphere.
//
// Triangles are measured in top-level space and float64, so any transform gives true distances. Boxes are
// measured in their own tree's space and float32, and only ever too near. So the answer is the least of
// (distance, instance, triangle) over all triangles, whatever the tree.
//
// The nearest slot is opened first, and the stack has one entry a level for the others. Triangles are first
// bracketed in float32, which is enough to lower the bound and to rule most of them out.
#pragma once

#include "kernels/device/quanta.h"
#include "kernels/rays/closest_point.h"
#include "kernels/rays/slab_ray.h"

enum {
    LEAVES_IN_A_ROUND = 3,
    SHORTLIST = 64, // how many triangles may wait for float64
};

// A node is measured again if the bound has fallen to this share of what it was.
#define MUCH_LOWER 0.97F

// A triangle may wait for float64 only if float32 tells its distance to within this factor.
#define WELL_BRACKETED 2.0F

// A point as one tree sees it. A gap of g along an axis of the tree is at least g * weight in the top level.
typedef struct Probe {
    Vec3 point, padding, weights;
    float excess; // a distance is at most this many times what the weights make of it
} Probe;

typedef struct Nearness {
    DVec3 offset;  // from the point to the triangle
    double square; // of that
    uint32_t instance, triangle;
    uint32_t leaf; // as in a Hit
} Nearness;

typedef struct Search {
    DVec3 point;     // in top-level space
    double per_unit; // scales the distances in float32, so that their squares stay in range
    float bound;     // a little over the best distance, so scaled
    Nearness best;
    uint32_t steps;
} Search;

PORTABLE Probe probe_of_top(const Search *search) {
    const Vec3 point = dvec3_narrow(search->point);
    const float padding = 0x1p-22F * vec3_largest(point), weight = (float)search->per_unit;
    const Probe probe = {point, {padding, padding, padding}, {weight, weight, weight}, 1};
    return probe;
}

PORTABLE float padding_of_row(Vec3 row, Vec3 v) {
    return 0x1p-21F * (fabsf(row.x * v.x) + fabsf(row.y * v.y) + fabsf(row.z * v.z));
}

// Where the mesh's axes stay at right angles, their lengths are exact weights. Shear takes away as much as
// the least eigenvalue of their cosines' matrix, which has two cheap bounds: by its rows and by its
// determinant.
PORTABLE Probe probe_of_instance(const Search *search, const Placement *placement) {
    const DVec3 *rows = placement->to_top_level.rows;
    const DVec3 x = dvec3(rows[0].x, rows[1].x, rows[2].x), y = dvec3(rows[0].y, rows[1].y, rows[2].y),
                z = dvec3(rows[0].z, rows[1].z, rows[2].z);
    const DVec3 lengths = dvec3(dvec3_length(x), dvec3_length(y), dvec3_length(z));
    const double per_volume = 1 / (lengths.x * lengths.y * lengths.z);
    const double cosines =
        per_volume * (fabs(dvec3_dot(x, y)) * lengths.z + fabs(dvec3_dot(y, z)) * lengths.x +
                      fabs(dvec3_dot(z, x)) * lengths.y);
    const double volume = transform_determinant(&placement->to_top_level) * per_volume;
    const double kept = sqrt(max_f64(1 - cosines, volume * volume * (4.0 / 9)));

    const Vec3 relative = dvec3_narrow(dvec3_sub(search->point, placement->to_top_level.offset));
    const Vec3 *inverse = placement->inverse;
    const Probe probe = {placement_direction_to_mesh(placement, relative),
                         {padding_of_row(inverse[0], relative), padding_of_row(inverse[1], relative),
                          padding_of_row(inverse[2], relative)},
                         dvec3_narrow(dvec3_scale(lengths, kept * search->per_unit)),
                         (float)(sqrt(1 + cosines) / kept)};
    return probe;
}

// A GPU is slow to convert integers, but quick to add a byte into the middle of this float's mantissa.
#define PLANE_BIAS ON_GPU_OR_CPU(65536.0F, 0.0F)

// base + step * (the slot's byte + PLANE_BIAS), or 0 if that is negative. A GPU does that for free if it may
// also stop at 1, which scaled distances hardly pass.
PORTABLE float gap_to_plane(const Node *node, int axis, uint32_t slot, bool high, float step, float base) {
#ifdef __CUDA_ARCH__
    const uint32_t bits =
        __dp4a(node->planes[axis][slot / 2], 128U << plane_shift(slot, high), bits_of_f32(PLANE_BIAS));
    return __saturatef(fmaf(f32_of_bits(bits), step, base));
#else
    return later((float)(uint8_t)(node->planes[axis][slot / 2] >> plane_shift(slot, high)) * step + base, 0);
#endif
}

// The squares of the distances to the slots' boxes, or less.
PORTABLE void node_gaps(const Node *node, const Probe *probe, float squares[NODE_WIDTH]) {
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        const float weight = vec3_axis(probe->weights, axis), step = node_length(node, axis) * weight;
        const float corner = (vec3_axis(node->corner, axis) - vec3_axis(probe->point, axis)) * weight;
        // A share of a step covers the rounding of the bias.
        const float base = corner - PLANE_BIAS * step,
                    margin = vec3_axis(probe->padding, axis) * weight + step / 32;
        for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
            // At most one of them is not 0.
            const float gap = gap_to_plane(node, axis, slot, false, step, base - margin) +
                              gap_to_plane(node, axis, slot, true, -step, -base - margin);
            squares[slot] = axis == 0
                                ? gap * gap
                                : ON_GPU_OR_CPU(fmaf(gap, gap, squares[slot]), gap * gap + squares[slot]);
        }
    }
}

// A node with slots that have yet to be looked at.
typedef struct Visit {
    ALIGNED(16) uint32_t node;
    uint32_t leaves;    // of its contents
    NodeGroup children; // likewise
} Visit;

typedef struct Descent {
    Probe probe;
    uint32_t node, contents; // what to measure next. The contents are 0 when it must come from the stack
    uint32_t depth;
    float bound;    // as it was when it last became MUCH_LOWER
    uint32_t stale; // how many of the stack's entries are older than that
} Descent;

PORTABLE Descent descent_from(uint32_t root, Probe probe) {
    const Descent descent = {probe, root, UINT32_MAX, 0, INFINITY, 0};
    return descent;
}

// Goes to another child of the last node that has one. If the bound has fallen much since that node was
// measured, measuring it again is likely to rule out several children at once.
PORTABLE void descent_resume(Descent *descent, Visit stack[TREE_DEPTH]) {
    Visit visit = stack[--descent->depth];
    if (descent->depth < descent->stale || visit.leaves) {
        descent->stale = min_u32(descent->stale, descent->depth);
        descent->node = visit.node;
        descent->contents = visit.leaves | (visit.children.slots & NODE_INNER_BITS);
        return;
    }
    descent->node = node_group_take(&visit.children, lowest_bit(visit.children.slots));
    descent->contents = UINT32_MAX;
    stack[descent->depth].children.slots = visit.children.slots;
    descent->depth += !node_group_is_empty(visit.children);
}

// Measures one node and goes down to its nearest slot. It gives the leaves to try: only the nearest slot's if
// `sparing`, and else all that are within the bound. Call it while descent_goes_on.
PORTABLE LeafGroup descent_step(Descent *descent, Visit stack[TREE_DEPTH], const Node *nodes, float bound,
                                bool sparing) {
    if (bound < MUCH_LOWER * descent->bound) {
        descent->bound = bound;
        descent->stale = descent->depth;
    }
    if (!descent->contents) {
        descent_resume(descent, stack);
    }
    const Node node = nodes[descent->node];
    float squares[NODE_WIDTH];
    node_gaps(&node, &descent->probe, squares);
    const uint32_t waiting = descent->contents & node.contents;
    uint32_t within = 0, nearest = UINT32_MAX;
    UNROLLED
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        const bool open = (waiting & slot_bits(slot)) != 0 && squares[slot] <= bound * bound;
        within |= open ? slot_bits(slot) : 0;
        nearest = min_u32(nearest, open ? (bits_of_f32(squares[slot]) & ~7U) | slot : UINT32_MAX);
    }
    within &= waiting;
    const uint32_t slot = nearest % NODE_WIDTH, all_leaves = ~(uint32_t)NODE_INNER_BITS;
    const uint32_t taken = within & (slot_bits(slot) | (sparing ? 0 : all_leaves)), left = within ^ taken;
    if (left) {
        const Visit visit = {descent->node, left & all_leaves, node_group(&node, left)};
        stack[descent->depth++] = visit;
    }
    descent->node = node_child(&node, slot);
    descent->contents = taken & NODE_INNER_BITS ? UINT32_MAX : 0;
    return leaf_group(&node, taken);
}

PORTABLE bool descent_goes_on(const Descent *descent) {
    return descent->contents || descent->depth > 0;
}

// Good to two units in the last place.
PORTABLE float rough_inverse_root(float value) {
#ifdef __CUDA_ARCH__
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return 1 / sqrtf(value);
#endif
}

PORTABLE Vec3 probe_offset(const Probe *probe, Vec3 point) {
    const Vec3 gap = vec3_sub(point, probe->point);
    return vec3(gap.x * probe->weights.x, gap.y * probe->weights.y, gap.z * probe->weights.z);
}

// A triangle's scaled distance lies between these.
typedef struct Bracket {
    float low, high;
} Bracket;

// A triangle is no farther than its nearest corner, and no nearer than its corners are in that corner's
// direction. From afar the two are much closer together than a box can tell.
PORTABLE Bracket triangle_bracket(const Probe *probe, const Leaf *leaf) {
    const Corners corners = leaf_corners(leaf);
    const Vec3 a = probe_offset(probe, corners.a), b = probe_offset(probe, corners.b),
               c = probe_offset(probe, corners.c);
    const float to_a = vec3_dot(a, a), to_b = vec3_dot(b, b),
                to_nearest = sooner(sooner(to_a, to_b), vec3_dot(c, c));
    const Vec3 way = to_a == to_nearest ? a : to_b == to_nearest ? b : c;
    const float least = sooner(sooner(vec3_dot(way, a), vec3_dot(way, b)), vec3_dot(way, c));
    const float square = later(to_nearest, 0x1p-80F), per_length = rough_inverse_root(square);
    const float slack = vec3_dot(probe->padding, probe->weights) + 0x1p-40F +
                        0x1p-19F * later(later(largest_of(a), largest_of(b)), largest_of(c));
    const Bracket bracket = {least * per_length - slack,
                             fmaf(square * per_length, 1 + 0x1p-18F, slack) * probe->excess};
    return bracket;
}

PORTABLE DVec3 corner_offset(const Search *search, const Placement *placement, Vec3 corner) {
    return dvec3_sub(placement_point_to_top_level(placement, corner), search->point);
}

// The first term covers float32's rounding of a box's distance, the second float64's of a triangle's.
PORTABLE float search_bound(const Search *search) {
    return sqrtf((float)(search->best.square * search->per_unit * search->per_unit)) * (1 + 0x1p-19F) +
           0x1p-40F;
}

PORTABLE void search_offer(Search *search, DVec3 offset, uint32_t instance, uint32_t triangle,
                           uint32_t leaf) {
    const Nearness found = {offset, dvec3_dot(offset, offset), instance, triangle, leaf},
                   *best = &search->best;
    if (found.square != best->square       ? found.square < best->square
        : found.instance != best->instance ? found.instance < best->instance
                                           : found.triangle < best->triangle) {
        search->best = found;
        search->bound = sooner(search_bound(search), search->bound);
    }
}

PORTABLE void search_triangle(Search *search, const Placement *placement, const Leaf *leaf,
                              uint32_t instance) {
    const Corners corners = leaf_corners(leaf);
    const DVec3 offset = triangle_closest_point(corner_offset(search, placement, corners.a),
                                                corner_offset(search, placement, corners.b),
                                                corner_offset(search, placement, corners.c));
    search_offer(search, offset, instance, leaf_triangle(leaf), (uint32_t)(leaf - placement->leaves.at));
}

PORTABLE void search_point_cloud(Search *search, const Placement *placement, uint32_t instance,
                                 const WorkMeter *meter) {
    Visit stack[TREE_DEPTH];
    Descent descent = descent_from(placement->root, probe_of_instance(search, placement));
    do {
        for (; descent_goes_on(&descent) && search->steps < WORK_QUANTUM; search->steps++) {
            LeafGroup leaves = descent_step(&descent, stack, placement->nodes.at, search->bound,
                                            search->best.instance == NO_HIT);
            while (leaves.waiting) {
                const PointLeaf point = *point_leaf(placement->leaves.at, leaf_group_take(&leaves));
                search_offer(search, corner_offset(search, placement, point.centre), instance, point.number,
                             0);
            }
        }
    } while (work_renew(meter, &search->steps));
}

// A triangle that may be the nearest, and has yet to be measured in float64.
typedef struct Candidate {
    ALIGNED(8) uint32_t leaf;
    float low;
} Candidate;

// Rules a triangle out, or adds it to the shortlist. False if it must be measured now.
PORTABLE bool search_put_off(Search *search, Candidate shortlist[SHORTLIST], uint32_t *listed, uint32_t leaf,
                             Bracket bracket) {
    if (bracket.low > search->bound) {
        return true;
    }
    if (!(bracket.high < WELL_BRACKETED * bracket.low && *listed < SHORTLIST)) {
        return false;
    }
    const Candidate candidate = {leaf, bracket.low};
    shortlist[(*listed)++] = candidate;
    search->bound = sooner(bracket.high, search->bound);
    return true;
}

// The last are the likeliest, so they go first. Skipping has a loop of its own, so that a GPU's lanes measure
// their triangles together.
PORTABLE void search_shortlist(Search *search, const Placement *placement, uint32_t instance,
                               const Candidate *shortlist, uint32_t listed) {
    for (;;) {
        while (listed > 0 && shortlist[listed - 1].low > search->bound) {
            listed--;
        }
        if (listed == 0) {
            return;
        }
        search_triangle(search, placement, &placement->leaves.at[shortlist[--listed].leaf], instance);
    }
}

// The search runs one node ahead of its leaves. Once `group` is empty, `later` moves into it.
PORTABLE void leaf_group_refill(LeafGroup *group, LeafGroup *later) {
    if (!group->waiting) {
        *group = *later;
        later->waiting = 0;
    }
}

// Each round measures a node and brackets a few triangles, which keeps a GPU's lanes together. For the same
// reason float64 is left until the end where that can be done, and by then most candidates are ruled out.
PORTABLE void search_instance(Search *search, const Placement *placement, uint32_t instance,
                              const WorkMeter *meter) {
    Visit stack[TREE_DEPTH];
    Descent descent = descent_from(placement->root, probe_of_instance(search, placement));
    LeafGroup leaves = {0, 0, 0}, later_leaves = leaves;
    Candidate shortlist[SHORTLIST];
    uint32_t listed = 0;
    do {
        for (; (leaves.waiting || later_leaves.waiting || descent_goes_on(&descent)) &&
               search->steps < WORK_QUANTUM;
             search->steps++) {
            leaf_group_refill(&leaves, &later_leaves);
            if (!later_leaves.waiting && descent_goes_on(&descent)) {
                later_leaves = descent_step(&descent, stack, placement->nodes.at, search->bound,
                                            search->best.instance == NO_HIT && listed == 0);
            }
            const Leaf *urgent = NULL;
            UNROLLED
            for (int tried = 0; tried < LEAVES_IN_A_ROUND; tried++) {
                leaf_group_refill(&leaves, &later_leaves);
                if (!leaves.waiting || urgent) {
                    break;
                }
                const uint32_t leaf = leaf_group_take(&leaves);
                const Bracket bracket = triangle_bracket(&descent.probe, &placement->leaves.at[leaf]);
                if (!search_put_off(search, shortlist, &listed, leaf, bracket)) {
                    urgent = &placement->leaves.at[leaf];
                }
            }
            if (urgent) {
                search_triangle(search, placement, urgent, instance);
            }
        }
    } while (work_renew(meter, &search->steps));
    search_shortlist(search, placement, instance, shortlist, listed);
}

// For a point in top-level space. The instance is NO_HIT if nothing lies within `farthest`.
PORTABLE Nearness top_level_nearest(const TopLevel *top_level, const WorkMeter *meter, DVec3 point,
                                    double farthest) {
    Search search = {point,
                     1 / max_f64(top_level_reach(top_level) + dvec3_largest(point), 0x1p-60),
                     INFINITY,
                     {{0, 0, 0}, farthest * farthest, NO_HIT, NO_HIT, 0},
                     0};
    search.bound = search_bound(&search);
    if (!top_level->has_tree) {
        if (top_level->instance_count > 0) {
            search_instance(&search, &top_level->lone, 0, meter);
        }
        return search.best;
    }
    Visit stack[TREE_DEPTH];
    Descent descent = descent_from(0, probe_of_top(&search));
    while (descent_goes_on(&descent) && search.steps < WORK_QUANTUM) {
        search.steps++;
        LeafGroup leaves = descent_step(&descent, stack, top_level->nodes.at, search.bound, true);
        while (leaves.waiting) {
            const uint32_t instance = top_level->leaves.at[leaf_group_take(&leaves)];
            if (instance_is_point_cloud(top_level, instance)) {
                search_point_cloud(&search, &top_level->placements.at[instance], instance, meter);
            } else {
                search_instance(&search, &top_level->placements.at[instance], instance, meter);
            }
        }
        work_renew(meter, &search.steps);
    }
    return search.best;
}
