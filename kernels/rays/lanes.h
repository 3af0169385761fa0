// The walk of traverse.h, arranged for a CPU core, for the queries of casting.h and sight.h.
//
// One walk alone leaves a core idle: each node is a cache miss that the last one led to, and what comes next
// is a branch that cannot be predicted. So a core keeps many walks going. It sorts them into queues by their
// next move, without branching, and makes one move for a whole queue while the memory for the others arrives.
#pragma once

#include "kernels/rays/sight.h"

enum { LANES = 32 };

typedef struct Lane {
    Walk walk;
    const Node *next_node;
    uint32_t steps;
    union {
        Closest closest;
        Tally tally;
        SightLine line;
    } state;
    NodeGroup stack[WALK_STACK];
} Lane;

typedef struct LaneQueue {
    size_t count;
    Lane *lanes[LANES + 1];
} LaneQueue;

typedef struct LaneQuery {
    const void *args;
    const TopLevel *top_level;
    const WorkMeter *meter;
    Ray (*start)(const void *args, uint32_t place, void *state);
    HitVisitor *visit;
    void (*finish)(const void *args, const void *state);
} LaneQuery;

typedef struct Lanes {
    LaneQueue vacant, resting, to_node, to_leaf, at_node, at_leaf, ended;
} Lanes;

#define LANE_MOVE static inline ALWAYS_INLINE void

static inline void lane_join(LaneQueue *queue, Lane *lane, bool joins) {
    queue->lanes[queue->count] = lane;
    queue->count += joins;
}

// Empties a queue, and gives how many it had. A lane may join it again while they are gone through.
static inline size_t lanes_drain(LaneQueue *queue) {
    const size_t count = queue->count;
    queue->count = 0;
    return count;
}

static inline void fetch_soon(const void *memory, size_t size) {
    __builtin_prefetch(memory);
    __builtin_prefetch((const uint8_t *)memory + size - 1);
}

LANE_MOVE lanes_refill(Lanes *lanes, LaneQuery query, bool has_tree, uint32_t *next, uint32_t end) {
    for (size_t at = 0, count = lanes_drain(&lanes->ended); at < count; at++) {
        query.finish(query.args, &lanes->ended.lanes[at]->state);
        lane_join(&lanes->vacant, lanes->ended.lanes[at], true);
    }
    while (lanes->vacant.count > 0 && *next < end) {
        Lane *lane = lanes->vacant.lanes[--lanes->vacant.count];
        walk_start(&lane->walk, query.top_level, has_tree, query.start(query.args, (*next)++, &lane->state));
        lane->steps = 0;
        lane_join(&lanes->resting, lane, true);
    }
}

// As walk_resume, and sorts the lanes by their next move.
LANE_MOVE lanes_resume(Lanes *lanes, LaneQuery query, bool has_tree) {
    for (size_t at = 0, count = lanes_drain(&lanes->resting); at < count; at++) {
        Lane *lane = lanes->resting.lanes[at];
        Walk *walk = &lane->walk;
        walk_leave_instance(walk, walk_stack(lane->stack), query.top_level, has_tree);
        const bool idle = walk_is_idle(walk), has_leaf = walk->leaf_group.waiting != 0;
        if ((idle & (walk->depth == 0)) || !work_step(query.meter, &lane->steps)) {
            lane_join(&lanes->ended, lane, true);
            continue;
        }
        lane->stack[walk->depth] = walk->node_group;
        walk->depth -= idle;
        walk->node_group = lane->stack[walk->depth];
        lane_join(&lanes->to_node, lane, !has_leaf);
        lane_join(&lanes->to_leaf, lane, has_leaf);
    }
}

static inline void fetch_leaf(const Walk *walk, bool has_tree) {
    LeafGroup leaves = walk->leaf_group;
    const bool has_leaf = leaves.waiting != 0;
    if (!has_tree || walk->leaves) {
        // Without a leaf it asks for the first, which soon is there already.
        fetch_soon(&walk->leaves[leaf_group_take(&leaves) * has_leaf], sizeof(Leaf));
    }
}

// Sends for the leaves and the nodes that are to be opened next.
LANE_MOVE lanes_fetch(Lanes *lanes, LaneQuery query, bool has_tree) {
    for (size_t at = 0, count = lanes_drain(&lanes->to_leaf); at < count; at++) {
        Lane *lane = lanes->to_leaf.lanes[at];
        fetch_leaf(&lane->walk, has_tree);
        lane_join(&lanes->at_leaf, lane, true);
    }
    for (size_t at = 0, count = lanes_drain(&lanes->to_node); at < count; at++) {
        Lane *lane = lanes->to_node.lanes[at];
        lane->next_node = walk_take_node(&lane->walk, walk_stack(lane->stack), query.top_level, has_tree);
        fetch_soon(lane->next_node, sizeof(Node));
        lane_join(&lanes->at_node, lane, true);
    }
}

LANE_MOVE lanes_open_leaves(Lanes *lanes, LaneQuery query, bool has_tree) {
    for (size_t at = 0, count = lanes_drain(&lanes->at_leaf); at < count; at++) {
        Lane *lane = lanes->at_leaf.lanes[at];
        Hit hit;
        if ((walk_open_leaf(&lane->walk, walk_stack(lane->stack), query.top_level, has_tree, &hit) &&
             !query.visit(&lane->state, &hit, &lane->walk.ray.t_max)) ||
            !work_step(query.meter, &lane->steps)) {
            lane_join(&lanes->ended, lane, true);
        } else {
            const bool has_leaf = lane->walk.leaf_group.waiting != 0;
            fetch_leaf(&lane->walk, has_tree);
            lane_join(&lanes->at_leaf, lane, has_leaf);
            lane_join(&lanes->resting, lane, !has_leaf);
        }
    }
}

// The lanes are sorted later: here, that would wait for each test's result and hold up the tests that follow.
LANE_MOVE lanes_open_nodes(Lanes *lanes, LaneQuery query, bool has_tree) {
    for (size_t at = 0, count = lanes_drain(&lanes->at_node); at < count; at++) {
        Lane *lane = lanes->at_node.lanes[at];
        walk_open_node(&lane->walk, lane->next_node, query.top_level, has_tree);
        lane_join(&lanes->resting, lane, true);
    }
}

LANE_MOVE lanes_run(LaneQuery query, bool has_tree, uint32_t begin, uint32_t end) {
    Lane all[LANES];
    Lanes lanes = {0};
    for (size_t at = 0; at < LANES; at++) {
        lane_join(&lanes.vacant, &all[at], true);
    }
    do {
        lanes_resume(&lanes, query, has_tree);
        lanes_fetch(&lanes, query, has_tree);
        lanes_refill(&lanes, query, has_tree, &begin, end);
        lanes_open_leaves(&lanes, query, has_tree);
        lanes_open_nodes(&lanes, query, has_tree);
    } while (lanes.vacant.count < LANES);
}

LANE_MOVE walk_in_lanes(LaneQuery query, uint32_t begin, uint32_t end) {
    if (query.top_level->has_tree) {
        lanes_run(query, true, begin, end);
    } else {
        lanes_run(query, false, begin, end);
    }
}

#define FLATTENED __attribute__((flatten))

FLATTENED void avx2_loop_rays_closest(const void *args, uint32_t begin, uint32_t end) {
    const RayBatch *batch = &((const Casting *)args)->batch;
    walk_in_lanes(
        (LaneQuery){args, &batch->top_level, &batch->meter, closest_start, keep_closest, closest_finish},
        begin, end);
}

FLATTENED void avx2_loop_rays_count(const void *args, uint32_t begin, uint32_t end) {
    const RayBatch *batch = &((const Counting *)args)->batch;
    walk_in_lanes(
        (LaneQuery){args, &batch->top_level, &batch->meter, tally_start, tally_crossing, tally_finish}, begin,
        end);
}

FLATTENED void avx2_loop_sight_cast(const void *args, uint32_t begin, uint32_t end) {
    const Sighting *sighting = args;
    walk_in_lanes(
        (LaneQuery){args, &sighting->top_level, &sighting->meter, sight_start, sight_crossing, sight_finish},
        begin, end);
}
