#include "kernels/rays/intersect.h"

#include <inttypes.h>

#include "kernels/rays/filter/list.h"
#include "kernels/rays/list.h"

Lidar lidar_upload(Stream *stream, Arena *arena, const Transform *poses, uint32_t pose_count,
                   const double *elevations, uint32_t beams, const double *azimuths, uint32_t steps) {
    LidarAiming aiming = {.lidar = {.beams = beams, .steps = steps}};
    ARENA_NEW(stream, arena, aiming.lidar.poses, pose_count);
    ARENA_NEW(stream, arena, aiming.lidar.angles, beams + steps);
    SCRATCH_NEW(stream, aiming.elevations, beams);
    UPLOAD(stream, aiming.lidar.poses, poses, pose_count);
    UPLOAD(stream, aiming.elevations, elevations, beams);
    UPLOAD_NEW(stream, stream_scratch(stream), aiming.azimuths, azimuths, steps);
    launch_lidar_aim(stream, beams + steps, &aiming);
    return aiming.lidar;
}

uint32_t intersect_first_fault(Stream *stream, Rows list, uint32_t count) {
    RayChecking checking = {.list = list};
    SCRATCH_NEW(stream, checking.first_fault, 1);
    DEVICE_FILL(stream, checking.first_fault, 0xFF, 1);
    launch_rays_check(stream, count, &checking);
    return stream_read_u32(stream, checking.first_fault, 0);
}

// The rays of a camera or a lidar go by tiles instead.
static RayBatch with_cursor(Stream *stream, const RayBatch *given) {
    RayBatch batch = *given;
    if (batch.source.kind == SOURCE_LIST && batch.source.count >= FEWEST_SHARED_RAYS) {
        SCRATCH_NEW(stream, batch.cursor, 1);
    }
    return batch;
}

// Adds the columns that hits_describe reads, if it will be needed.
static HitColumns with_working_columns(Stream *stream, HitColumns hits, uint32_t rows) {
    if (hits.label.at || hits.point.at || hits.normal.at) {
        SCRATCH_NEW(stream, hits.leaf, rows);
        if (!hits.instance.at) {
            SCRATCH_NEW(stream, hits.instance, rows);
        }
        if (!hits.uv.at) {
            SCRATCH_NEW(stream, hits.uv, rows);
        }
    }
    return hits;
}

static void describe(Stream *stream, const Casting *casting, uint32_t rows) {
    if (casting->hits.leaf.at) {
        launch_hits_describe(stream, rows, casting);
    }
}

void intersect_closest(Stream *stream, const RayBatch *batch, const HitColumns *hits) {
    const uint32_t count = batch->source.count;
    Casting casting = {.batch = with_cursor(stream, batch)};
    casting.hits = with_working_columns(stream, *hits, count);
    (batch->filter.is_used ? launch_filtered_closest : launch_rays_closest)(stream, count, &casting);
    describe(stream, &casting, count);
}

void intersect_any(Stream *stream, const RayBatch *batch, DeviceU8 hit) {
    (batch->filter.is_used ? launch_filtered_count : launch_rays_count)(
        stream, batch->source.count, &(Counting){.batch = with_cursor(stream, batch), .any = hit});
}

void intersect_count(Stream *stream, const RayBatch *batch, DeviceU32 counts) {
    (batch->filter.is_used ? launch_filtered_count : launch_rays_count)(
        stream, batch->source.count, &(Counting){.batch = with_cursor(stream, batch), .counts = counts});
}

bool intersect_plan_all(Stream *stream, RayBatch *batch, uint32_t most_rows, CrossingPlan *plan,
                        Error *error) {
    uint32_t *rays = &batch->source.count;
    DeviceU32 counts;
    SCRATCH_NEW(stream, counts, *rays);
    SCRATCH_NEW(stream, plan->starts, (size_t)*rays + 1);
    intersect_count(stream, batch, counts);
    stream_scan_u64(stream, counts, plan->starts, *rays);
    uint64_t rows = stream_read_u64(stream, plan->starts, *rays);
    while (rows > most_rows && *rays > 1) {
        *rays /= 2;
        rows = stream_read_u64(stream, plan->starts, *rays);
    }
    plan->row_count = (uint32_t)rows;
    return stream_check_work(stream, error) &&
           (rows <= INT32_MAX || FAIL(error, ERROR_WORK_LIMIT, "a ray has %" PRIu64 " crossings", rows));
}

// A stable sort of listing->rows by its keys. The two arrays of rows change places.
static void sort_rows(Stream *stream, Listing *listing, DeviceU64 sorted_keys, DeviceU32 *spare_rows,
                      uint32_t count, uint32_t high_values) {
    const DeviceU32 sorted = *spare_rows;
    stream_sort_u64(stream, listing->keys, listing->rows, sorted_keys, sorted, count,
                    32 + bit_width_u32(high_values - 1));
    *spare_rows = listing->rows;
    listing->rows = sorted;
}

bool intersect_all(Stream *stream, const RayBatch *batch, const CrossingPlan *plan, const HitColumns *hits,
                   Error *error) {
    const uint32_t rows = plan->row_count;
    Listing listing = {.casting = {*batch, with_working_columns(stream, *hits, rows)},
                       .starts = plan->starts};
    DeviceU64 sorted_keys;
    DeviceU32 spare_rows;
    SCRATCH_NEW(stream, listing.crossings, rows);
    SCRATCH_NEW(stream, listing.keys, rows);
    SCRATCH_NEW(stream, listing.rows, rows);
    SCRATCH_NEW(stream, sorted_keys, rows);
    SCRATCH_NEW(stream, spare_rows, rows);
    (batch->filter.is_used ? launch_filtered_list : launch_crossings_list)(stream, batch->source.count,
                                                                           &listing);
    // A walk that gave up has left rows unwritten.
    if (!stream_check_work(stream, error)) {
        return false;
    }
    sort_rows(stream, &listing, sorted_keys, &spare_rows, rows, batch->top_level.instance_count);
    launch_crossings_key(stream, rows, &listing);
    sort_rows(stream, &listing, sorted_keys, &spare_rows, rows, batch->source.count);
    launch_crossings_store(stream, rows, &listing);
    describe(stream, &listing.casting, rows);
    return stream_ok(stream, error);
}
