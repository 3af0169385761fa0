// These kernels build a binary tree over boxes, with all the clustering in one launch. The method is from
// Benthin, Meister, Barczak, Mehalwal, Tsakok and Kensler, "H-PLOC: hierarchical parallel locally-ordered
// clustering for bounding volume hierarchy construction" (2024).
//
// The items are sorted along a Morton curve, and one thread for each item climbs the radix tree of their
// keys. When two threads reach the same node, the first stops and the second continues. A thread carries a
// short list of clusters. Whenever the list grows too long, clusters that are each other's best neighbour are
// merged. The result does not depend on which thread arrives first.
#pragma once

#include "kernels/bvh/branch.h"
#include "kernels/bvh/morton.h"
#include "kernels/device/atomics.h"

enum {
    CLUSTERS_KEPT = 16, // so that two lists fill a warp
    CLUSTER_RADIUS = 8,
    KEY_BITS = 63,
};

#define NOBODY UINT32_MAX

// The items come in groups of consecutive ones, and each group gets a tree of its own.
typedef struct Keying {
    DeviceBoxes boxes;
    DeviceU32 group_starts; // unused with one group
    uint32_t group_count, group_shift;
    Vec3 corner;
    double cells_per_unit;
    DeviceU64 keys;
    DeviceU32 items;
} Keying;

// Those that one axis of a box's centre gives.
PORTABLE uint64_t key_bits(const Keying *args, float low, float high, float corner) {
    const double offset = ((double)low + high) / 2 - corner;
    return morton_spread((uint32_t)clamp_f64(offset * args->cells_per_unit, 0, 0x1FFFFF));
}

PORTABLE void tree_key(const Keying *args, uint32_t item) {
    uint32_t group = 0;
    for (uint32_t end = args->group_count; end - group > 1;) {
        const uint32_t middle = (group + end) / 2;
        const bool after = args->group_starts.at[middle] <= item;
        group = after ? middle : group;
        end = after ? end : middle;
    }
    const Box box = args->boxes.at[item];
    const uint64_t morton = key_bits(args, box.min.x, box.max.x, args->corner.x) << 2 |
                            key_bits(args, box.min.y, box.max.y, args->corner.y) << 1 |
                            key_bits(args, box.min.z, box.max.z, args->corner.z);
    args->keys.at[item] = (uint64_t)group << args->group_shift | morton >> (KEY_BITS - args->group_shift);
    args->items.at[item] = item;
}

typedef struct Cluster {
    ALIGNED(8) uint32_t subtree;
    // Its first item's place in the sorted order. A merge leaves the right one's unused, and the new branch
    // takes it as its index.
    uint32_t place;
} Cluster;

DEVICE_POINTER(DeviceClusters, Cluster);

typedef struct Clustering {
    BinaryTree tree;
    uint32_t count;
    DeviceU64 keys; // sorted
    DeviceU32 items;
    uint32_t group_shift;
    // The tree is then the radix tree of the places themselves: a poor one, but never deep.
    bool balanced;
    DeviceU32 meetings;   // one between each two places, NOBODY at first
    DeviceClusters lists; // a span's list starts at its first place, and NOBODY fills it up
    DeviceSeeds roots;
    DeviceBoxes root_bounds;
} Clustering;

// The places under a node of the radix tree. The right child's start at `split`.
typedef struct Span {
    uint32_t first, split, last;
} Span;

PORTABLE uint32_t clusters_kept(const Clustering *args) {
    return args->balanced ? 1 : CLUSTERS_KEPT;
}

#define GROUP_GAP UINT64_MAX

// How far apart two neighbouring places are in the radix tree. Equal keys are told apart by their places.
PORTABLE uint64_t gap_before(const Clustering *args, uint32_t place) {
    if (place == 0 || place == args->count) {
        return GROUP_GAP;
    }
    const uint64_t differing = args->keys.at[place - 1] ^ args->keys.at[place];
    if (differing >> args->group_shift) {
        return GROUP_GAP;
    }
    return differing && !args->balanced ? differing + UINT32_MAX : (place - 1) ^ place;
}

PORTABLE bool span_is_group(const Clustering *args, Span span) {
    return gap_before(args, span.first) == GROUP_GAP && gap_before(args, span.last + 1) == GROUP_GAP;
}

// Up to this size a span's list is just its items, and is not stored.
PORTABLE bool span_has_list(const Clustering *args, uint32_t first, uint32_t last) {
    return last - first >= clusters_kept(args);
}

// Widens a span that is not a whole group to its parent's. False for the first of the two to come.
PORTABLE bool span_climb(const Clustering *args, Span *span) {
    const bool is_left = gap_before(args, span->last + 1) < gap_before(args, span->first);
    span->split = is_left ? span->last + 1 : span->first;
    const uint32_t other =
        atomic_hand_over_u32(&args->meetings.at[span->split], is_left ? span->first : span->last);
    span->first = is_left ? span->first : other;
    span->last = is_left ? other : span->last;
    return other != NOBODY;
}

// Entry `index` of the list of the places from `first` up to `end`.
PORTABLE Cluster listed_cluster(const Clustering *args, uint32_t first, uint32_t end, uint32_t index) {
    Cluster cluster = {NOBODY, first + index};
    if (cluster.place < end && index < clusters_kept(args)) {
        if (span_has_list(args, first, end - 1)) {
            return args->lists.at[cluster.place];
        }
        cluster.subtree = SUBTREE_ITEM | args->items.at[cluster.place];
    }
    return cluster;
}

// Lower is better. No two pairs of a list rank the same, so the best pair always merges. Among equal areas,
// entries 2i and 2i + 1 prefer each other, so that a list of identical boxes halves.
PORTABLE uint32_t pair_rank(float joint_area, uint32_t left, uint32_t distance) {
    return (bits_of_f32(joint_area) << 1 & ~511U) | (distance - 1) << 6 | (left & 1) << 5 | left;
}

PORTABLE uint32_t pair_left(uint32_t rank) {
    return rank & 31;
}

PORTABLE uint32_t pair_right(uint32_t rank) {
    return pair_left(rank) + (rank >> 6 & 7) + 1;
}

PORTABLE void finish_group(const Clustering *args, uint32_t first, uint32_t subtree) {
    const uint32_t group = (uint32_t)(args->keys.at[first] >> args->group_shift);
    const Seed root = {subtree, first};
    args->roots.at[group] = root;
    args->root_bounds.at[group] = subtree_box(&args->tree, subtree);
}

// By axis, and with room to spare, so that the search for neighbours is a loop of fixed length over arrays.
enum { LIST_ROOM = 2 * CLUSTERS_KEPT + CLUSTER_RADIUS };

typedef struct ClusterList {
    uint32_t count;
    Cluster clusters[2 * CLUSTERS_KEPT];
    float low[3][LIST_ROOM], high[3][LIST_ROOM];
} ClusterList;

PORTABLE Box list_box(const ClusterList *list, uint32_t at) {
    const Box box = {{list->low[0][at], list->low[1][at], list->low[2][at]},
                     {list->high[0][at], list->high[1][at], list->high[2][at]}};
    return box;
}

PORTABLE void list_put(ClusterList *list, uint32_t at, Cluster cluster, Box box) {
    list->clusters[at] = cluster;
    for (int axis = 0; axis < 3; axis++) {
        list->low[axis][at] = vec3_axis(box.min, axis);
        list->high[axis][at] = vec3_axis(box.max, axis);
    }
}

PORTABLE void list_append(const Clustering *args, ClusterList *list, uint32_t first, uint32_t end) {
    for (uint32_t index = 0;; index++) {
        const Cluster cluster = listed_cluster(args, first, end, index);
        if (cluster.subtree == NOBODY) {
            return;
        }
        list_put(list, list->count++, cluster, subtree_box(&args->tree, cluster.subtree));
    }
}

PORTABLE void list_merge_once(const Clustering *args, ClusterList *list) {
    const uint32_t count = list->count;
    uint32_t as_left[LIST_ROOM], as_right[LIST_ROOM];
    memset(as_left, 0xFF, sizeof as_left);
    memset(as_right, 0xFF, sizeof as_right);
    for (size_t distance = 1; distance <= CLUSTER_RADIUS; distance++) {
        for (uint32_t left = 0; left < 2 * CLUSTERS_KEPT; left++) {
            const float area =
                box_half_area(box_union(list_box(list, left), list_box(list, left + distance)));
            const uint32_t rank =
                pair_rank(area, left, distance) | (left + (uint32_t)distance < count ? 0 : NOBODY);
            as_left[left] = min_u32(as_left[left], rank);
            as_right[left + distance] = min_u32(as_right[left + distance], rank);
        }
    }
    list->count = 0;
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t rank = min_u32(as_left[at], as_right[at]), left = pair_left(rank),
                       right = pair_right(rank);
        const uint32_t other = left + right - at;
        Cluster cluster = list->clusters[at];
        Box box = list_box(list, at);
        if (min_u32(as_left[other], as_right[other]) == rank) {
            if (at == right) {
                continue;
            }
            const Cluster partner = list->clusters[right];
            box = box_union(box, list_box(list, right));
            branch_join(&args->tree, partner.place, cluster.subtree, partner.subtree, box);
            cluster.subtree = partner.place;
        }
        list_put(list, list->count++, cluster, box);
    }
}

// Joins the lists of a span's children, and shortens the result: to one cluster for a whole group.
PORTABLE void span_merge(const Clustering *args, Span span, bool is_group) {
    ClusterList list;
    memset(&list, 0, sizeof list);
    list_append(args, &list, span.first, span.split);
    list_append(args, &list, span.split, span.last + 1);
    while (list.count > (is_group ? 1 : clusters_kept(args))) {
        list_merge_once(args, &list);
    }
    if (is_group) {
        finish_group(args, span.first, list.clusters[0].subtree);
        return;
    }
    for (uint32_t at = 0; at < clusters_kept(args); at++) {
        const Cluster nobody = {NOBODY, 0};
        args->lists.at[span.first + at] = at < list.count ? list.clusters[at] : nobody;
    }
}

PORTABLE void tree_cluster(const Clustering *args, uint32_t place) {
    Span span = {place, place, place};
    bool is_group;
    do {
        is_group = span_is_group(args, span);
        if (is_group || span_has_list(args, span.first, span.last)) {
            span_merge(args, span, is_group);
        }
    } while (!is_group && span_climb(args, &span));
}
