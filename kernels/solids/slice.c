#include "kernels/solids/slice.h"

#include <inttypes.h>
#include <stdlib.h>

#include "kernels/solids/list.h"

enum {
    // Every batch looks at all the triangles, so it may make this many cuts for each.
    CUTS_PER_TRIANGLE = 2,
    BYTES_PER_CUT = 128,
    MOST_CUTS = 1 << 29,
    MOST_PLANES_AT_ONCE = 1 << 20,
};

size_t slicer_estimate(uint64_t triangle_count) {
    return triangle_count * CUTS_PER_TRIANGLE * BYTES_PER_CUT;
}

static int compare_planes(const void *one, const void *other, void *heights) {
    const double a = ((const double *)heights)[*(const uint32_t *)one],
                 b = ((const double *)heights)[*(const uint32_t *)other];
    return (a > b) - (a < b);
}

static bool upload_planes(const Slicer *slicer, Stream *stream, Slicing *slicing, Error *error) {
    const uint32_t count = slicing->plane_count;
    const double *heights = slicer->heights + slicer->planes_done;
    uint32_t *planes = pool_alloc(slicer->pool, count, sizeof *planes, error);
    double *rising = planes ? pool_alloc(slicer->pool, count, sizeof *rising, error) : NULL;
    if (!rising) {
        return false;
    }
    for (uint32_t plane = 0; plane < count; plane++) {
        planes[plane] = plane;
    }
    qsort_r(planes, count, sizeof *planes, compare_planes, (void *)heights);
    for (uint32_t at = 0; at < count; at++) {
        rising[at] = heights[planes[at]];
    }
    Arena *scratch = stream_scratch(stream);
    UPLOAD_NEW(stream, scratch, slicing->heights, heights, count);
    UPLOAD_NEW(stream, scratch, slicing->rising_heights, rising, count);
    UPLOAD_NEW(stream, scratch, slicing->rising_planes, planes, count);
    pool_free(slicer->pool, rising);
    pool_free(slicer->pool, planes);
    return true;
}

static uint64_t count_cuts(Stream *stream, Slicing *slicing) {
    const uint32_t count = slicing->bodies.triangle_count;
    SCRATCH_NEW(stream, slicing->cut_counts, count);
    SCRATCH_NEW(stream, slicing->cut_starts, count + 1ULL);
    launch_slice_count_cuts(stream, count, slicing);
    stream_scan_u64(stream, slicing->cut_counts, slicing->cut_starts, count);
    return stream_read_u64(stream, slicing->cut_starts, count);
}

static void cut(Stream *stream, Slicing *slicing) {
    const uint32_t count = slicing->segment_count;
    Slicing unsorted = *slicing;
    SCRATCH_NEW(stream, unsorted.planes, count);
    SCRATCH_NEW(stream, unsorted.triangles, count);
    SCRATCH_NEW(stream, slicing->planes, count);
    SCRATCH_NEW(stream, slicing->triangles, count);
    SCRATCH_NEW(stream, slicing->segment_starts, slicing->plane_count + 1);
    SCRATCH_NEW(stream, slicing->segments, count);
    SCRATCH_NEW(stream, slicing->marks, count);
    SCRATCH_NEW(stream, slicing->ends, 2 * (size_t)count);
    launch_slice_list_cuts(stream, count, &unsorted);
    stream_sort_u32(stream, unsorted.planes, unsorted.triangles, slicing->planes, slicing->triangles, count,
                    bit_width_u32(slicing->plane_count));
    launch_slice_find_planes(stream, slicing->plane_count + 1, slicing);
    launch_slice_cut(stream, count, slicing);
}

static void walk(Stream *stream, Arena *arena, Slicing *slicing) {
    const uint32_t planes = slicing->plane_count;
    SCRATCH_NEW(stream, slicing->loops, slicing->segment_count);
    SCRATCH_NEW(stream, slicing->path, 2 * (size_t)slicing->segment_count);
    SCRATCH_NEW(stream, slicing->point_counts, planes);
    SCRATCH_NEW(stream, slicing->loop_counts, planes);
    SCRATCH_NEW(stream, slicing->point_starts, planes + 1);
    SCRATCH_NEW(stream, slicing->loop_offsets, planes + 1);
    SCRATCH_NEW(stream, slicing->flaws, SLICE_FLAWS);
    ARENA_NEW(stream, arena, slicing->areas, planes);
    DEVICE_FILL(stream, slicing->flaws, 0, SLICE_FLAWS);
    slicing->meter = stream_work_meter(stream, UINT64_MAX);
    launch_slice_walk(stream, planes * ITEMS_PER_PLANE, slicing);
    stream_scan_u32(stream, slicing->point_counts, slicing->point_starts, planes);
    stream_scan_u32(stream, slicing->loop_counts, slicing->loop_offsets, planes);
}

static bool gather(Slicer *slicer, Stream *stream, Slicing *slicing, Error *error) {
    SliceBatch *batch =
        stream_check_work(stream, error) ? pool_alloc(slicer->pool, 1, sizeof *batch, error) : NULL;
    if (!batch) {
        return false;
    }
    const uint32_t planes = slicing->plane_count,
                   points = stream_read_u32(stream, slicing->point_starts, planes);
    const uint32_t loops = stream_read_u32(stream, slicing->loop_offsets, planes);
    uint32_t flaws[SLICE_FLAWS];
    DOWNLOAD(stream, flaws, slicing->flaws, SLICE_FLAWS);
    for (int flaw = 0; flaw < SLICE_FLAWS; flaw++) {
        slicer->flaws[flaw] += flaws[flaw];
    }
    ARENA_NEW(stream, slicer->arena, slicing->points, points);
    ARENA_NEW(stream, slicer->arena, slicing->loop_starts, loops);
    ARENA_NEW(stream, slicer->arena, slicing->loop_planes, loops);
    ARENA_NEW(stream, slicer->arena, slicing->closed, loops);
    launch_slice_gather_points(stream, points, slicing);
    launch_slice_gather_loops(stream, loops, slicing);
    *batch = (SliceBatch){NULL,
                          planes,
                          points,
                          loops,
                          slicing->points,
                          slicing->loop_starts,
                          slicing->loop_planes,
                          slicing->closed,
                          slicing->areas};
    *(slicer->last ? &slicer->last->next : &slicer->first) = batch;
    slicer->last = batch;
    slicer->planes_done += planes;
    slicer->point_count += points;
    slicer->loop_count += loops;
    return stream_ok(stream, error);
}

bool slicer_advance(Slicer *slicer, Stream *stream, Error *error) {
    const uint32_t planes = min_u32(slicer->planes_to_try ? slicer->planes_to_try : MOST_PLANES_AT_ONCE,
                                    slicer->plane_count - slicer->planes_done);
    Slicing slicing = {.bodies = slicer->bodies,
                       .normal = slicer->normal,
                       .centre = slicer->centre,
                       .plane_count = planes,
                       .planes_before = slicer->planes_done,
                       .points_before = slicer->point_count};
    if (!upload_planes(slicer, stream, &slicing, error)) {
        return false;
    }
    const uint64_t cuts = count_cuts(stream, &slicing), limit = min_u64(slicer->most_cuts, MOST_CUTS);
    if (slicer->point_count + cuts > limit) {
        return FAIL(error, ERROR_WORK_LIMIT,
                    "heights: the planes cut triangles at least %" PRIu64 " times; the limit is %" PRIu64
                    " (max-triangles)",
                    slicer->point_count + cuts, limit);
    }
    const uint64_t room =
        max_u64(stream_slice(stream), (uint64_t)CUTS_PER_TRIANGLE * slicer->bodies.triangle_count);
    // It aims low, because the next planes may cut more.
    slicer->planes_to_try =
        (uint32_t)clamp_f64(0.75 * planes * (double)room / ((double)cuts + 1), 1, MOST_PLANES_AT_ONCE);
    if (cuts > room) {
        return stream_ok(stream, error);
    }
    slicing.segment_count = (uint32_t)cuts;
    cut(stream, &slicing);
    walk(stream, slicer->arena, &slicing);
    if (slicer->may_overlap && !slicer->flaws[FLAW_OVERLAPS]) {
        launch_slice_probe_overlaps(stream, planes * PROBES_PER_PLANE, &slicing);
    }
    return gather(slicer, stream, &slicing, error);
}
