#include "server/jobs/top_level.h"

enum { STEPS_FOR_A_WALK = 2 * WORK_QUANTUM, SMALL_SLICE = 1 << 12, ITEM_BYTES = 256 };

static bool build_whole(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *tree,
                        Error *error) {
    return tree_build(stream, arena, pool, mesh, TREE_WHOLE, tree, error);
}

static bool build_by_parts(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *tree,
                           Error *error) {
    return tree_build(stream, arena, pool, mesh, TREE_BY_PARTS, tree, error);
}

static const Derivation WHOLE = {sizeof(Tree), build_whole}, BY_PARTS = {sizeof(Tree), build_by_parts};

bool job_top_level(Job *job, Stream *stream, TopLevel *top_level, Error *error) {
    const Geometry *geometry = &job->geometry;
    Tree *trees = pool_alloc(job->pool, geometry->mesh_count, sizeof *trees, error);
    if (!trees) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        const bool split = geometry->by_parts && geometry->meshes[mesh]->part_count > 1;
        const Tree *tree = job_derive(job, stream, split ? &BY_PARTS : &WHOLE, mesh, error);
        if (!tree) {
            return false;
        }
        trees[mesh] = *tree;
    }
    const bool ok = top_level_build(stream, &job->pose_arena, job->pool, geometry, trees, top_level, error);
    pool_free(job->pool, trees);
    return ok;
}

WorkMeter job_walk_meter(const Job *job, Stream *stream, uint64_t walks) {
    return stream_work_meter(stream, job->limits->max_work + walks * STEPS_FOR_A_WALK);
}

size_t job_slices_estimate(const Job *job, uint64_t items) {
    return top_level_estimate(&job->geometry) + min_u64(items, SMALL_SLICE) * ITEM_BYTES;
}
