// The one traversal: through a top level's instances, then through their triangles or spheres, with a visitor
// for each hit. Any kernel may call ray_closest, ray_any or ray_traverse, at the end of this file.
//
// A walk is made of small moves, so that a tuned kernel can choose for a whole warp which to make next.
#pragma once

#include "kernels/rays/slabs.h"
#include "kernels/rays/sphere.h"

// Makes a visitor a direct call. nvcc inlines all that is PORTABLE anyway.
#ifdef __CUDACC__
#define ALWAYS_INLINE
#else
#define ALWAYS_INLINE __attribute__((always_inline))
#endif

enum {
    WALK_SAVED = 3, // stack entries that hold the place in the top tree while inside an instance
    WALK_STACK = 2 * TREE_DEPTH + WALK_SAVED,
};

// A tuned kernel may keep the first entries in faster memory.
typedef struct WalkStack {
    NodeGroup *entries; // WALK_STACK of them
    NodeGroup *fast;
    uint32_t fast_count;
} WalkStack;

PORTABLE WalkStack walk_stack(NodeGroup entries[WALK_STACK]) {
    const WalkStack stack = {entries, NULL, 0};
    return stack;
}

PORTABLE void stack_put(WalkStack stack, uint32_t at, NodeGroup group) {
    if (at < stack.fast_count) {
        stack.fast[at] = group;
    } else {
        stack.entries[at] = group;
    }
}

PORTABLE NodeGroup stack_get(WalkStack stack, uint32_t at) {
    if (at < stack.fast_count) {
        return stack.fast[at];
    }
    return stack.entries[at];
}

// The stack stands apart, so that all of this can stay in registers.
typedef struct Walk {
    Ray ray;
    SlabRay slabs;      // in the space of the tree that is being walked
    ShearedRay sheared; // likewise, inside an instance
    const Node *nodes;
    const Leaf *leaves; // NULL in the top tree
    uint32_t instance;
    NodeGroup node_group;
    LeafGroup leaf_group;
    uint32_t depth, floor; // of the stack: now, and where the instance's own entries start
} Walk;

PORTABLE void walk_into_instance(Walk *walk, const Placement *placement, uint32_t instance, bool has_tree) {
    const Vec3 origin = placement_point_to_mesh(placement, walk->ray.origin),
               direction = placement_direction_to_mesh(placement, walk->ray.direction);
    walk->slabs = slab_ray(origin, direction);
    walk->sheared = has_tree && placement->radius > 0 ? ray_for_spheres(origin, direction, placement->radius)
                                                      : ray_shear(origin, direction);
    walk->nodes = placement->nodes.at;
    walk->leaves = placement->leaves.at;
    walk->instance = instance;
    walk->node_group = node_group_of_root(walk->ray.may_repeat ? placement->split_root : placement->root);
    walk->leaf_group.waiting = 0;
    walk->floor = walk->depth;
}

PORTABLE void walk_into_top(Walk *walk, const TopLevel *top_level) {
    walk->slabs = slab_ray(walk->ray.origin, walk->ray.direction);
    walk->nodes = top_level->nodes.at;
    walk->leaves = NULL;
    walk->floor = 0;
}

// Here and below `has_top` is the top level's, passed apart so that a constant can leave the top tree's code
// out.
PORTABLE void walk_start(Walk *walk, const TopLevel *top_level, bool has_tree, Ray ray) {
    memset(walk, 0, sizeof *walk);
    walk->ray = ray;
    if (!(ray.t_min <= ray.t_max)) {
        return;
    }
    if (has_tree) {
        walk_into_top(walk, top_level);
        walk->node_group = node_group_of_root(0);
    } else if (top_level->instance_count > 0) {
        walk_into_instance(walk, &top_level->lone, 0, false);
    }
}

// For a walk with a node waiting, and no leaf. It must be opened next.
PORTABLE ALWAYS_INLINE const Node *walk_take_node(Walk *walk, WalkStack stack, const TopLevel *top_level,
                                                  bool has_tree) {
    const uint32_t index =
        node_group_take(&walk->node_group, slab_first_slot(&walk->slabs, walk->node_group));
    const bool has_more = !node_group_is_empty(walk->node_group);
    // On a CPU a needless store costs less than a branch.
    if (ON_GPU_OR_CPU(has_more, true)) {
        stack_put(stack, walk->depth, walk->node_group);
    }
    walk->depth += has_more;
    return (has_tree ? walk->nodes : top_level->lone.nodes.at) + index;
}

PORTABLE ALWAYS_INLINE void walk_open_node(Walk *walk, const Node *node, const TopLevel *top_level,
                                           bool has_tree) {
#ifdef __CUDA_ARCH__
    const Node copy = *node; // in five wide loads
    node = &copy;
#endif
    const float rounding =
        has_tree && !walk->leaves ? 2 * RAY_ROUNDING * top_level->distortion : RAY_ROUNDING;
    const uint32_t entered = node_entered(node, &walk->slabs, rounding, walk->ray.t_min, walk->ray.t_max);
    walk->node_group = node_group(node, entered);
    walk->leaf_group = leaf_group(node, entered);
}

// For a walk with a leaf waiting: enters an instance, or tests a triangle or a sphere. True for a hit within
// the range.
PORTABLE ALWAYS_INLINE bool walk_open_leaf(Walk *walk, WalkStack stack, const TopLevel *top_level,
                                           bool has_tree, Hit *hit) {
    const uint32_t leaf = leaf_group_take(&walk->leaf_group);
    if (has_tree && !walk->leaves) {
        const NodeGroup leaves = {walk->leaf_group.first_leaf, walk->leaf_group.present},
                        waiting = {0, walk->leaf_group.waiting};
        stack_put(stack, walk->depth++, walk->node_group);
        stack_put(stack, walk->depth++, leaves);
        stack_put(stack, walk->depth++, waiting);
        const uint32_t instance = top_level->leaves.at[leaf];
        walk_into_instance(walk, &top_level->placements.at[instance], instance, true);
        return false;
    }
    const Leaf *leaves = has_tree ? walk->leaves : top_level->lone.leaves.at;
    hit->instance = has_tree ? walk->instance : 0;
    hit->leaf = leaf;
    const bool met = has_tree && walk->sheared.z_axis == AXIS_OF_SPHERES
                         ? ray_meets_sphere(&walk->sheared, point_leaf(leaves, leaf), walk->ray.t_min, hit)
                         : ray_crosses(&walk->sheared, leaves, leaf, hit);
    return met && hit->t >= walk->ray.t_min && hit->t <= walk->ray.t_max;
}

PORTABLE bool walk_is_idle(const Walk *walk) {
    return !(walk->leaf_group.waiting | (walk->node_group.slots & NODE_INNER_BITS));
}

// Returns to the top tree if the instance has been walked.
PORTABLE ALWAYS_INLINE void walk_leave_instance(Walk *walk, WalkStack stack, const TopLevel *top_level,
                                                bool has_tree) {
    if (has_tree && walk->depth == walk->floor && walk_is_idle(walk) && walk->leaves) {
        walk->leaf_group.waiting = stack_get(stack, --walk->depth).slots;
        const NodeGroup leaves = stack_get(stack, --walk->depth);
        walk->leaf_group.first_leaf = leaves.first_node;
        walk->leaf_group.present = leaves.slots;
        walk->node_group = stack_get(stack, --walk->depth);
        walk_into_top(walk, top_level);
    }
}

// Sees that a node or a leaf is waiting. False at the end.
PORTABLE ALWAYS_INLINE bool walk_resume(Walk *walk, WalkStack stack, const TopLevel *top_level,
                                        bool has_tree) {
    walk_leave_instance(walk, stack, top_level, has_tree);
    if (walk_is_idle(walk)) {
        if (walk->depth == 0) {
            return false;
        }
        walk->node_group = stack_get(stack, --walk->depth);
    }
    return true;
}

// Told of each crossing within the range, in no order but one instance after another. It may lower `*t_max`,
// and gives false to end the walk.
typedef bool HitVisitor(void *context, const Hit *hit, float *t_max);

// False if the walk ends within it. The meter is charged outside this loop: with an atomic inside, nvcc lets
// the lanes that are done run ahead, and a warp repeats whatever follows the walk.
PORTABLE ALWAYS_INLINE bool walk_a_quantum(Walk *walk, WalkStack stack, const TopLevel *top_level,
                                           bool has_tree, HitVisitor *visit, void *context) {
    for (uint32_t step = 0; step < WORK_QUANTUM; step++) {
        if (!walk_resume(walk, stack, top_level, has_tree)) {
            return false;
        }
        if (!walk->leaf_group.waiting) {
            walk_open_node(walk, walk_take_node(walk, stack, top_level, has_tree), top_level, has_tree);
        }
        Hit hit = hit_none(); // or nvcc keeps registers for it through the whole loop
        if (walk->leaf_group.waiting && walk_open_leaf(walk, stack, top_level, has_tree, &hit) &&
            !visit(context, &hit, &walk->ray.t_max)) {
            return false;
        }
    }
    return true;
}

PORTABLE ALWAYS_INLINE void walk_through(const TopLevel *top_level, bool has_tree, const WorkMeter *meter,
                                         Ray ray, HitVisitor *visit, void *context) {
    NodeGroup entries[WALK_STACK];
    const WalkStack stack = walk_stack(entries);
    Walk walk;
    walk_start(&walk, top_level, has_tree, ray);
    while (walk_a_quantum(&walk, stack, top_level, has_tree, visit, context) && work_charge(meter)) {
    }
}

// It also ends when the work budget is spent: ask stream_check_work before trusting the answer.
PORTABLE ALWAYS_INLINE void ray_traverse(const TopLevel *top_level, const WorkMeter *meter, Ray ray,
                                         HitVisitor *visit, void *context) {
    walk_through(top_level, top_level->has_tree, meter, ray, visit, context);
}

PORTABLE bool keep_closest(void *context, const Hit *hit, float *t_max) {
    Hit *closest = (Hit *)context;
    if (hit_precedes(hit, closest)) {
        *closest = *hit;
        *t_max = hit->t;
    }
    return true;
}

PORTABLE bool stop_at_first(void *context, const Hit *hit, float *t_max) {
    (void)hit, (void)t_max;
    *(bool *)context = true;
    return false;
}

PORTABLE Hit ray_closest(const TopLevel *top_level, const WorkMeter *meter, Ray ray) {
    Hit closest = hit_none();
    ray_traverse(top_level, meter, ray_with_repeats(ray), keep_closest, &closest);
    return closest;
}

PORTABLE bool ray_any(const TopLevel *top_level, const WorkMeter *meter, Ray ray) {
    bool found = false;
    ray_traverse(top_level, meter, ray_with_repeats(ray), stop_at_first, &found);
    return found;
}
