#include "kernels/winding/winding.h"

#include "kernels/rays/rows.h"
#include "kernels/winding/list.h"

static bool sort_triangles(Stream *stream, Pool *pool, const Mesh *mesh, Clustering *clustering,
                           Error *error) {
    const uint32_t count = mesh->triangle_count;
    uint32_t *starts = pool_alloc(pool, mesh->part_count, sizeof *starts, error);
    if (!starts) {
        return false;
    }
    for (uint32_t part = 0; part < mesh->part_count; part++) {
        starts[part] = mesh->parts[part].first_triangle;
    }
    clustering->part_count = mesh->part_count;
    UPLOAD_NEW(stream, stream_scratch(stream), clustering->part_starts, starts, mesh->part_count);
    pool_free(pool, starts);
    DeviceU64 sorted_keys;
    DeviceU32 order;
    SCRATCH_NEW(stream, sorted_keys, count);
    SCRATCH_NEW(stream, order, count);
    SCRATCH_NEW(stream, clustering->keys, count);
    SCRATCH_NEW(stream, clustering->order, count);
    launch_key_cluster_triangles(stream, count, clustering);
    stream_sort_u64(stream, clustering->keys, clustering->order, sorted_keys, order, count,
                    min_u32(3 * HILBERT_BITS + bit_width_u32(mesh->part_count), 64));
    clustering->order = order;
    launch_gather_cluster_triangles(stream, count, clustering);
    return true;
}

bool cluster_tree_build(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *tree,
                        Error *error) {
    const Box bounds = mesh->host->triangle_count ? mesh->host->bounds : (Box){0};
    const float scale = ldexpf(0.5F, -ilogbf(max_f32(box_reach(bounds), 0x1p-100F)));
    ClusterTree built = {.triangle_count = mesh->host->triangle_count, .scale = scale};
    for (uint32_t count = built.triangle_count; count > 1; built.level_count++) {
        count = (uint32_t)divide_up(count, CLUSTER_WIDTH);
        built.level_starts[built.level_count + 1] = built.level_starts[built.level_count] + count;
    }
    ARENA_NEW(stream, arena, built.triangles, built.triangle_count);
    ARENA_NEW(stream, arena, built.clusters, built.level_starts[built.level_count]);
    *(ClusterTree *)tree = built;

    const ScratchMark mark = stream_mark(stream);
    const DeviceMesh source = device_mesh_upload(stream, stream_scratch(stream), mesh);
    Clustering clustering = {built, source.positions, source.triangles,
                             .bounds = {vec3_scale(bounds.min, scale), vec3_scale(bounds.max, scale)}};
    const bool ok = sort_triangles(stream, pool, mesh->host, &clustering, error);
    for (; ok && clustering.level < built.level_count; clustering.level++) {
        const uint32_t *starts = &built.level_starts[clustering.level];
        launch_merge_clusters(stream, starts[1] - starts[0], &clustering);
    }
    stream_release(stream, mark);
    return ok && stream_ok(stream, error);
}

bool winding_start(Winding *winding, Stream *stream, Arena *arena, Pool *pool, const Geometry *geometry,
                   const TopLevel *top_level, const ClusterTree *trees, Error *error) {
    WoundInstance *instances = pool_alloc(pool, geometry->instance_count, sizeof *instances, error);
    if (!instances) {
        return false;
    }
    for (uint32_t at = 0; at < geometry->instance_count; at++) {
        const Instance *instance = &geometry->instances[at];
        const Mesh *mesh = geometry->meshes[instance->mesh];
        const Part part =
            geometry->by_parts ? mesh->parts[instance->part] : (Part){.triangle_count = mesh->triangle_count};
        instances[at] =
            (WoundInstance){instance->mesh, part.first_triangle, part.first_triangle + part.triangle_count};
    }
    *winding = (Winding){.top_level = *top_level};
    UPLOAD_NEW(stream, arena, winding->instances, instances, geometry->instance_count);
    UPLOAD_NEW(stream, arena, winding->trees, trees, geometry->mesh_count);
    pool_free(pool, instances);
    return true;
}

void winding_find(Stream *stream, Winding winding, uint32_t count) {
    winding.order = rows_order(stream, &winding.top_level, winding.points, count);
    launch_wind_points(stream, count, &winding);
}
