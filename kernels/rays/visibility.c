#include "kernels/rays/visibility.h"

#include "kernels/rays/filter/list.h"
#include "kernels/rays/list.h"
#include "kernels/rays/rows.h"

// It adds up each run, then each run of those sums, so the order is fixed.
static double total_on_device(Stream *stream, DeviceF64 weights, uint32_t count) {
    do {
        WeightSumming summing = {.weights = weights, .count = count};
        count = (uint32_t)divide_up(count, WEIGHTS_IN_A_RUN);
        SCRATCH_NEW(stream, summing.sums, count);
        launch_sight_sum_weights(stream, count, &summing);
        weights = summing.sums;
    } while (count > 1);
    double total = 0;
    DOWNLOAD(stream, &total, weights, count);
    return total;
}

// A power of two, such that any sum of the weights is under 2^62 of it.
static double weight_unit(const Visibility *visibility, Stream *stream) {
    const DeviceArray *weights = &visibility->weights;
    const uint32_t count = visibility->aim_count;
    const double total =
        !weights->given ? count
        : weights->host.data && count <= WEIGHTS_IN_A_RUN
            ? weights_magnitude(weights->host.data, count, 0)
            : total_on_device(
                  stream, (DeviceF64){device_array_whole(stream, stream_scratch(stream), weights)}, count);
    return ldexp(1, ilogb(max_f64(total, 0x1p-200)) - 61);
}

void visibility_start(Visibility *visibility, Stream *stream, Arena *arena, const TopLevel *top_level) {
    const double usual_offset = visibility->normals.given ? USUAL_OFFSET * top_level_reach(top_level) : 0;
    Sighting *sighting = &visibility->sighting;
    *sighting = (Sighting){.top_level = *top_level,
                           .to_targets = visibility->to_targets,
                           .offset = isnan(visibility->offset) ? usual_offset : visibility->offset,
                           .weight_unit = weight_unit(visibility, stream)};
    visibility->block_points = (uint32_t)min_u64(visibility->points.shape[0], stream_slice(stream));
    visibility->points_done = visibility->aims_done = 0;
    ARENA_NEW(stream, arena, sighting->lookouts, visibility->block_points);
    ARENA_NEW(stream, arena, sighting->sums, visibility->block_points);
}

static void open_block(Visibility *visibility, Stream *stream) {
    const uint32_t first = visibility->points_done,
                   count = min_u32(visibility->block_points, (uint32_t)visibility->points.shape[0] - first);
    visibility->sighting.point_count = count;
    SightPreparing preparing = {.sighting = visibility->sighting,
                                .points = rows_of(stream, &visibility->points, first, count)};
    if (visibility->normals.given) {
        preparing.normals = rows_of(stream, &visibility->normals, first, count);
    }
    preparing.order = rows_order(stream, &visibility->sighting.top_level, preparing.points, count);
    launch_sight_prepare(stream, count, &preparing);
}

static void close_block(Visibility *visibility, Stream *stream) {
    const uint32_t count = visibility->sighting.point_count;
    SightTotalling totalling = {.sighting = visibility->sighting};
    SCRATCH_NEW(stream, totalling.visible, count);
    launch_sight_total(stream, count, &totalling);
    visibility->visible = totalling.visible;
    visibility->visible_count = count;
    visibility->points_done += count;
    visibility->aims_done = 0;
}

static void take_aims(Visibility *visibility, Stream *stream, uint32_t count) {
    const uint32_t first = visibility->aims_done;
    SCRATCH_NEW(stream, visibility->sighting.aims, count);
    SightAiming aiming = {.sighting = visibility->sighting,
                          .vectors = rows_of(stream, &visibility->aims, first, count)};
    aiming.weights.at = (double *)device_array_part(stream, &visibility->weights, first, count);
    launch_sight_aim(stream, count, &aiming);
}

static void cast(const Visibility *visibility, Stream *stream, uint32_t count) {
    if (!visibility->filter.is_used) {
        launch_sight_cast(stream, count, &visibility->sighting);
        return;
    }
    FilteredSighting args = {visibility->sighting, visibility->filter, visibility->aim_step};
    const size_t first = (size_t)visibility->points_done * args.filter.row_step +
                         (size_t)visibility->aims_done * args.aim_step;
    args.filter.masks = DEVICE_OFFSET(args.filter.masks, first);
    launch_filtered_sight(stream, count, &args);
}

bool visibility_advance(Visibility *visibility, Stream *stream, WorkMeter meter, Error *error) {
    visibility->visible_count = 0;
    if (visibility->aims_done == 0) {
        open_block(visibility, stream);
    }
    Sighting *sighting = &visibility->sighting;
    const uint32_t aims =
        min_u32(stream_slice(stream) / sighting->point_count, visibility->aim_count - visibility->aims_done);
    take_aims(visibility, stream, aims);
    sighting->meter = meter;
    sighting->cursor = NO_VALUES;
    if (aims * sighting->point_count >= FEWEST_SHARED_RAYS) {
        SCRATCH_NEW(stream, sighting->cursor, 1);
    }
    cast(visibility, stream, aims * sighting->point_count);
    visibility->aims_done += aims;
    if (visibility->aims_done == visibility->aim_count) {
        close_block(visibility, stream);
    }
    return stream_ok(stream, error);
}

double visibility_progress(const Visibility *visibility) {
    const double block_share = (double)visibility->aims_done / max_u32(visibility->aim_count, 1);
    return (visibility->points_done + block_share * visibility->sighting.point_count) /
           (double)visibility->points.shape[0];
}
