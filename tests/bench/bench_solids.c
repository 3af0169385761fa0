// inspect, sample, slice and simplify, from a mesh on the device to answers on the host.
#include <meshoptimizer.h>
#include <stdio.h>

#include "kernels/base/clock.h"
#include "kernels/solids/sampling.h"
#include "kernels/solids/self_intersections.h"
#include "kernels/solids/slice.h"
#include "kernels/tessellate/simplify/simplify.h"
#include "tests/bench/support/model.h"

enum { TEXT_SIZE = 160, PLANES = 1000, SAMPLES = 1000000, SIMPLIFIED_BY = 20 };

typedef struct Trial {
    Mesh mesh;
    const char *name;
    Arena arena;
    MeasuredMesh placed;
    Topology topology;
    Bodies bodies;
    double heights[PLANES];
    DVec3 *points;
    size_t point_capacity;
    char note[TEXT_SIZE];
    double error;
} Trial;

static bool clear(Bench *bench, Arena *arena, bool ok) {
    ok = stream_wait(bench->stream, &bench->error) && ok;
    arena_clear(arena);
    return ok;
}

static bool inspect(Bench *bench, void *context) {
    Trial *trial = context;
    Arena arena = {0};
    Topology topology;
    Tree tree;
    if (!topology_build(bench->stream, &arena, &bench->pool, &trial->placed.mesh, &topology, &bench->error) ||
        !tree_build(bench->stream, &arena, &bench->pool, &trial->placed.mesh, TREE_WHOLE, &tree,
                    &bench->error)) {
        return clear(bench, &arena, false);
    }
    SelfIntersections crossings = self_intersections_start(bench->stream, &arena, &tree, &topology);
    bool ok = true;
    while (ok && !self_intersections_done(&crossings)) {
        ok = self_intersections_advance(&crossings, bench->stream, UINT64_MAX, &bench->error);
    }
    snprintf(trial->note, TEXT_SIZE, "welding and the tree included; %u shells, %zu self-intersections",
             topology.counts[COUNT_SHELLS], (size_t)crossings.count);
    return clear(bench, &arena, ok);
}

static bool sample(Bench *bench, void *context) {
    Trial *trial = context;
    const uint32_t count = bench->quick ? SAMPLES / 100 : SAMPLES;
    Sampling sampling;
    if (!POOL_RESERVE(&bench->pool, trial->points, trial->point_capacity, count, &bench->error) ||
        !sampling_start(bench->stream, stream_scratch(bench->stream), trial->bodies, &sampling,
                        &bench->error)) {
        return false;
    }
    SCRATCH_NEW(bench->stream, sampling.point, count);
    launch_sample_draw(bench->stream, count, &sampling);
    DOWNLOAD(bench->stream, trial->points, sampling.point, count);
    snprintf(trial->note, TEXT_SIZE, "%u points; the copy included", count);
    return true;
}

static bool slice(Bench *bench, void *context) {
    Trial *trial = context;
    Arena arena = {0};
    Slicer slicer = {trial->bodies,
                     {0, 0, 1},
                     trial->topology.centre,
                     trial->heights,
                     bench->quick ? PLANES / 20 : PLANES,
                     UINT32_MAX,
                     .arena = &arena,
                     .pool = &bench->pool};
    bool ok = true;
    while (ok && slicer.planes_done < slicer.plane_count) {
        const ScratchMark mark = stream_mark(bench->stream);
        ok = slicer_advance(&slicer, bench->stream, &bench->error);
        stream_release(bench->stream, mark);
    }
    ok = ok &&
         POOL_RESERVE(&bench->pool, trial->points, trial->point_capacity, slicer.point_count, &bench->error);
    DVec3 *next = trial->points;
    for (const SliceBatch *batch = slicer.first; ok && batch;
         next += batch->point_count, batch = batch->next) {
        DOWNLOAD(bench->stream, next, batch->points, batch->point_count);
    }
    snprintf(trial->note, TEXT_SIZE, "%u loops of %u points, whose copy is included; already welded",
             slicer.loop_count, slicer.point_count);
    return clear(bench, &arena, ok);
}

static bool simplify(Bench *bench, void *context) {
    Trial *trial = context;
    Arena arena = {0};
    Pool pool = {0};
    Topology topology;
    Simplifier simplifier = {.spec = {&trial->mesh, &topology, trial->mesh.triangle_count / SIMPLIFIED_BY,
                                      .piece = REDUCTION_PIECE, .most_work = UINT32_MAX},
                             .arena = &arena,
                             .pool = &pool};
    bool ok = topology_build(bench->stream, &arena, &pool, &trial->placed.mesh, &topology, &bench->error);
    while (ok && simplifier.stage != SIMPLIFY_DONE) {
        ok = simplifier_advance(&simplifier, bench->stream, &bench->error);
    }
    trial->error = simplifier.deviation.distance;
    ok = clear(bench, &arena, ok);
    pool_clear(&pool);
    return ok;
}

typedef struct Race {
    const Mesh *given;
    Mesh *made;
} Race;

static double run_library(Bench *bench, void *context) {
    (void)bench;
    const Mesh *given = ((Race *)context)->given;
    Mesh *made = ((Race *)context)->made;
    const size_t count = 3 * (size_t)given->triangle_count;
    const double start = clock_now();
    const size_t left = meshopt_simplify((uint32_t *)made->triangles, (const uint32_t *)given->triangles,
                                         count, &given->positions->x, given->vertex_count, sizeof(Vec3),
                                         count / 3 / SIMPLIFIED_BY * 3, 1, 0, NULL);
    made->vertex_count =
        (uint32_t)meshopt_optimizeVertexFetch(made->positions, (uint32_t *)made->triangles, left,
                                              given->positions, given->vertex_count, sizeof(Vec3));
    made->triangle_count = (uint32_t)(left / 3);
    return clock_now() - start;
}

// The library alone, on the mesh as the file has it. Its result is measured as ours is, but not in its time.
static bool race_library(Bench *bench, Trial *trial, BenchRow *row) {
    const Mesh *given = &trial->mesh;
    Mesh made = {.positions = pool_alloc(&bench->pool, given->vertex_count, sizeof(Vec3), &bench->error),
                 .triangles =
                     pool_alloc(&bench->pool, given->triangle_count, sizeof(Triangle), &bench->error)};
    if (!made.positions || !made.triangles) {
        return false;
    }
    row->peer = "meshoptimizer";
    row->target = row->peer_value = bench_time_peer(bench, run_library, &(Race){given, &made}) * 1e3;

    Deviation deviation = {
        .original = trial->placed, .area = trial->topology.moments.area, .tolerance = INFINITY};
    bool ok = mesh_finish(&made, &bench->pool, &bench->error) &&
              measured_mesh_build(bench->stream, &trial->arena, &bench->pool, &made, &deviation.changed,
                                  &bench->error);
    while (ok && !deviation.done) {
        ok = deviation_advance(&deviation, bench->stream, &trial->arena, UINT32_MAX, &bench->error);
    }
    snprintf(trial->note, TEXT_SIZE, "welding and measuring included; max_error %.4g, and %.4g for the peer",
             trial->error, deviation.distance);
    return ok;
}

static bool report(Bench *bench, Trial *trial, const char *title, bool (*work)(Bench *, void *),
                   double target) {
    if (!bench_wants(bench, title)) {
        return true;
    }
    char name[TEXT_SIZE];
    snprintf(name, sizeof name, "%s, %s", title, trial->name);
    trial->note[0] = 0;
    BenchRow row = {name, bench_time(bench, work, trial) * 1e3, "ms", target, .note = trial->note};
    if (row.value < 0 || (work == simplify && bench->peers && !race_library(bench, trial, &row))) {
        return false;
    }
    bench_report(bench, row);
    return stream_finish(bench->stream, &bench->error);
}

static bool prepare(Bench *bench, Trial *trial) {
    if (!bench_model(bench, &trial->mesh, &trial->name) ||
        !measured_mesh_build(bench->stream, &trial->arena, &bench->pool, &trial->mesh, &trial->placed,
                             &bench->error) ||
        !topology_build(bench->stream, &trial->arena, &bench->pool, &trial->placed.mesh, &trial->topology,
                        &bench->error)) {
        return false;
    }
    const Body body = {transform_identity(), trial->placed.mesh.positions, trial->topology.welded,
                       trial->topology.twins, .triangle_count = trial->mesh.triangle_count};
    trial->bodies = (Bodies){.count = 1, .triangle_count = body.triangle_count};
    ARENA_NEW(bench->stream, &trial->arena, trial->bodies.bodies, 1);
    ARENA_NEW(bench->stream, &trial->arena, trial->bodies.starts, 1);
    UPLOAD(bench->stream, trial->bodies.bodies, &body, 1);
    DEVICE_FILL(bench->stream, trial->bodies.starts, 0, 1);
    const Box bounds = trial->mesh.bounds;
    for (int plane = 0; plane < PLANES; plane++) {
        trial->heights[plane] = bounds.min.z + (plane + 0.5) / PLANES * (bounds.max.z - bounds.min.z);
    }
    return true;
}

static bool run(Bench *bench) {
    Trial trial = {0};
    return clear(bench, &trial.arena,
                 prepare(bench, &trial) && report(bench, &trial, "Inspect", inspect, 30) &&
                     report(bench, &trial, "Sample", sample, 0) &&
                     report(bench, &trial, "Slice by 1,000 planes", slice, 30) &&
                     report(bench, &trial, "Simplify to 5%", simplify, 0));
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
