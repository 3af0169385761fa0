#include "kernels/solids/self_intersections.h"

#include "kernels/solids/list.h"

enum { RAYS_PER_TRIANGLE = 8 };

SelfIntersections self_intersections_start(Stream *stream, Arena *arena, const Tree *tree,
                                           const Topology *topology) {
    SelfSearch search = {.tree = *tree, .degenerate = topology->degenerate};
    ARENA_NEW(stream, arena, search.offenders, tree->leaf_count);
    ARENA_NEW(stream, arena, search.total, 1);
    DEVICE_FILL(stream, search.total, 0, 1);
    return (SelfIntersections){.search = search};
}

bool self_intersections_advance(SelfIntersections *self, Stream *stream, uint64_t most_work, Error *error) {
    SelfSearch *search = &self->search;
    const uint32_t count =
        min_u32(stream_slice(stream) / RAYS_PER_TRIANGLE, search->tree.leaf_count - search->first_leaf);
    search->meter = stream_work_meter(stream, most_work);
    launch_find_self_intersections(stream, count, search);
    search->first_leaf += count;
    if (self_intersections_done(self)) {
        self->count = stream_read_u64(stream, search->total, 0);
    }
    return stream_check_work(stream, error);
}

void self_intersections_list(SelfIntersections *self, Stream *stream, Arena *arena) {
    self->search.first_leaf = 0;
    ARENA_NEW(stream, arena, self->search.pairs, self->count);
    DEVICE_FILL(stream, self->search.total, 0, 1);
}

DeviceU32 self_intersections_pairs(const SelfIntersections *self, Stream *stream) {
    SelfSearch sorted = self->search;
    SCRATCH_NEW(stream, sorted.pairs, self->count);
    stream_sort_u64(stream, self->search.pairs, NO_VALUES, sorted.pairs, NO_VALUES, (uint32_t)self->count,
                    32 + bit_width_u32(sorted.tree.leaf_count));
    launch_unpack_self_intersections(stream, (uint32_t)self->count, &sorted);
    return (DeviceU32){(uint32_t *)sorted.pairs.at};
}
