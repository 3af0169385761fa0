#include "server/jobs/top_level.h"

#include "server/base/digest.h"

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

// The device keeps a stored scene's top level. That points into the meshes' trees, which may have been
// evicted and built elsewhere since, so their places are part of its key.
static bool find_or_build(Job *job, Stream *stream, const Tree *trees, TopLevel *top_level, Error *error) {
    const Bytes places = {(const uint8_t *)trees, job->geometry.mesh_count * sizeof *trees};
    const char *key =
        pool_format(job->pool, error, "%s%s", job->stored_instances_key, digest_of(&places, 1).text);
    *top_level = (TopLevel){0};
    if (!key || !resident_find(job, key, top_level, sizeof *top_level, error)) {
        return false;
    }
    if (top_level->instance_count > 0) {
        return true;
    }
    Arena arena = {0};
    const bool built = top_level_build(stream, &arena, job->pool, &job->geometry, trees, top_level, error);
    const bool ok = stream_wait(stream, error) && built &&
                    resident_keep(job, key, &arena, top_level, sizeof *top_level, error);
    arena_clear(&arena);
    return ok;
}

bool job_top_level(Job *job, Stream *stream, TopLevel *top_level, Error *error) {
    const Geometry *geometry = &job->geometry;
    Tree *trees = pool_zeroed(job->pool, geometry->mesh_count, sizeof *trees, error);
    if (!trees) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        const bool split = geometry->by_parts && geometry->meshes[mesh]->part_count > 1;
        const Tree *tree = job_derive(job, stream, split ? &BY_PARTS : &WHOLE, mesh, error);
        if (!tree) {
            return false;
        }
        memcpy(&trees[mesh], tree, sizeof *tree); // with its padding, for the key
    }
    const bool is_stored = geometry->instance_count > 1 && geometry->instances == job->stored_instances;
    const bool ok =
        is_stored ? find_or_build(job, stream, trees, top_level, error)
                  : top_level_build(stream, &job->pose_arena, job->pool, geometry, trees, top_level, error);
    pool_free(job->pool, trees);
    return ok;
}

WorkMeter job_walk_meter(const Job *job, Stream *stream, uint64_t walks) {
    return stream_work_meter(stream, job->limits->max_work + walks * STEPS_FOR_A_WALK);
}

size_t job_slices_estimate(const Job *job, uint64_t items) {
    return top_level_estimate(&job->geometry) + min_u64(items, SMALL_SLICE) * ITEM_BYTES;
}
