// Counts a mesh's self-intersections a slice at a time, and then lists them if that is wanted.
#pragma once

#include "kernels/solids/self_intersection_kernels.h"
#include "kernels/solids/topology.h"

typedef struct SelfIntersections {
    SelfSearch search;
    uint64_t count; // known once the count is done
} SelfIntersections;

// The tree is the whole mesh's.
SelfIntersections self_intersections_start(Stream *stream, Arena *arena, const Tree *tree,
                                           const Topology *topology);

// A slice of counting or of listing. `most_work` is for the work meter.
bool self_intersections_advance(SelfIntersections *self, Stream *stream, uint64_t most_work, Error *error);

static inline bool self_intersections_done(const SelfIntersections *self) {
    return self->search.first_leaf == self->search.tree.leaf_count;
}

// After the count: starts again, to list them.
void self_intersections_list(SelfIntersections *self, Stream *stream, Arena *arena);

// After the listing: rows of two triangles, sorted, in scratch memory.
DeviceU32 self_intersections_pairs(const SelfIntersections *self, Stream *stream);
