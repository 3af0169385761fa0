#include "kernels/winding/winding.h"

#include "kernels/rays/rows.h"
#include "kernels/winding/list.h"

enum { MOST_AXIS_BITS = 18 };

static bool plant_roots(Stream *stream, Pool *pool, const Part *parts, uint32_t triangle_count,
                        Clustering *clustering, Error *error) {
    const uint32_t count = clustering->root_count;
    ClusterLinks *roots = pool_zeroed(pool, count, sizeof *roots, error);
    if (!roots) {
        return false;
    }
    for (uint32_t root = 0; root < count; root++) {
        roots[root].starts[0] = parts[root].first_triangle;
        roots[root].starts[CLUSTER_WIDTH] = parts[root].first_triangle + parts[root].triangle_count;
    }
    // Every other node has two slots or more, and three unless both are leaves.
    SCRATCH_NEW(stream, clustering->links, (size_t)count + triangle_count / 2);
    UPLOAD(stream, clustering->links, roots, count);
    UPLOAD_NEW(stream, stream_scratch(stream), clustering->node_count, &clustering->root_count, 1);
    pool_free(pool, roots);
    return true;
}

static void sort_triangles(Stream *stream, Clustering *clustering, uint32_t count) {
    const uint32_t root_bits = bit_width_u32(clustering->root_count);
    clustering->axis_bits = min_u32((64 - root_bits) / 3, MOST_AXIS_BITS);
    DeviceU64 keys;
    DeviceU32 order;
    SCRATCH_NEW(stream, keys, count);
    SCRATCH_NEW(stream, order, count);
    SCRATCH_NEW(stream, clustering->keys, count);
    SCRATCH_NEW(stream, clustering->order, count);
    launch_key_cluster_triangles(stream, count, clustering);
    stream_sort_u64(stream, clustering->keys, clustering->order, keys, order, count,
                    3 * clustering->axis_bits + root_bits);
    clustering->keys = keys;
    clustering->order = order;
    launch_gather_cluster_triangles(stream, count, clustering);
}

static void grow_nodes(Stream *stream, Arena *arena, Clustering *clustering) {
    uint32_t starts[CLUSTER_DEPTH + 2] = {0, clustering->root_count}, levels = 0;
    for (; levels < CLUSTER_DEPTH && starts[levels + 1] > starts[levels]; levels++) {
        clustering->first_node = starts[levels];
        launch_divide_clusters(stream, starts[levels + 1] - starts[levels], clustering);
        starts[levels + 2] = stream_read_u32(stream, clustering->node_count, 0);
    }
    ARENA_NEW(stream, arena, clustering->tree.nodes, starts[levels]);
    SCRATCH_NEW(stream, clustering->moments, (size_t)starts[levels] * CLUSTER_WIDTH);
    while (levels-- > 0) {
        clustering->first_node = starts[levels];
        launch_measure_clusters(stream, (starts[levels + 1] - starts[levels]) * CLUSTER_WIDTH, clustering);
    }
}

static bool find_fault(Stream *stream, Pool *pool, uint32_t triangle_count, ClusterTree *tree, Error *error) {
    const uint32_t runs = (uint32_t)divide_up(triangle_count, ORIENTATION_RUN);
    OrientationSums *sums = pool_alloc(pool, runs, sizeof *sums, error), total = {0};
    if (!sums) {
        return false;
    }
    OrientationSumming summing = {.triangles = tree->triangles, .triangle_count = triangle_count};
    SCRATCH_NEW(stream, summing.sums, runs);
    launch_sum_orientations(stream, runs, &summing);
    DOWNLOAD(stream, sums, summing.sums, runs);
    for (uint32_t run = 0; run < runs; run++) {
        total.unmatched ^= sums[run].unmatched;
        total.unbalanced += sums[run].unbalanced;
        total.volume += sums[run].volume;
        total.bulk += sums[run].bulk;
    }
    pool_free(pool, sums);
    tree->fault = total.unmatched                             ? WINDING_SOUND
                  : total.unbalanced                          ? WINDING_MIXED
                  : fabs(total.volume) < 0x1p-24 * total.bulk ? WINDING_CANCELS
                                                              : WINDING_SOUND;
    return true;
}

static bool build(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, bool by_parts,
                  ClusterTree *tree, Error *error) {
    const uint32_t count = mesh->host->triangle_count;
    const Box bounds = count ? mesh->host->bounds : (Box){0};
    const float scale = ldexpf(0.5F, -ilogbf(max_f32(box_reach(bounds), 0x1p-100F)));
    Clustering clustering = {.tree.scale = scale,
                             .bounds = {vec3_scale(bounds.min, scale), vec3_scale(bounds.max, scale)},
                             .root_count = by_parts ? mesh->host->part_count : 1};
    ARENA_NEW(stream, arena, clustering.tree.triangles, count);
    const ScratchMark mark = stream_mark(stream);
    const DeviceMesh source = device_mesh_upload(stream, stream_scratch(stream), mesh);
    clustering.positions = source.positions;
    clustering.triangles = source.triangles;
    const Part whole = {.triangle_count = count};
    bool ok = plant_roots(stream, pool, by_parts ? mesh->host->parts : &whole, count, &clustering, error);
    if (ok) {
        sort_triangles(stream, &clustering, count);
        grow_nodes(stream, arena, &clustering);
        launch_bound_clusters(stream, count, &clustering);
        ok = find_fault(stream, pool, count, &clustering.tree, error);
    }
    stream_release(stream, mark);
    *tree = clustering.tree;
    return ok && stream_ok(stream, error);
}

bool cluster_tree_build(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *tree,
                        Error *error) {
    return build(stream, arena, pool, mesh, false, tree, error);
}

bool cluster_tree_build_by_parts(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *tree,
                                 Error *error) {
    return build(stream, arena, pool, mesh, true, tree, error);
}

bool winding_start(Winding *winding, Stream *stream, Arena *arena, Pool *pool, const Geometry *geometry,
                   const TopLevel *top_level, const ClusterTree *trees, Error *error) {
    WoundInstance *instances = pool_alloc(pool, geometry->instance_count, sizeof *instances, error);
    if (!instances) {
        return false;
    }
    for (uint32_t at = 0; at < geometry->instance_count; at++) {
        const Instance *instance = &geometry->instances[at];
        instances[at] = (WoundInstance){trees[instance->mesh], geometry->by_parts ? instance->part : 0};
    }
    *winding = (Winding){.top_level = *top_level};
    UPLOAD_NEW(stream, arena, winding->instances, instances, geometry->instance_count);
    pool_free(pool, instances);
    return true;
}

void winding_find(Stream *stream, Winding winding, uint32_t count) {
    winding.order = rows_order(stream, &winding.top_level, winding.points, count);
    launch_wind_points(stream, count, &winding);
}
