#include "kernels/render/volume/volume.h"

#include <float.h>

#include "kernels/render/volume/list.h"

enum { LONGEST_SHADOW_SIDE = 96, ROWS_PER_STEP = 16 };

static const double SMALLEST_CELL = 1e-12, LARGEST_CELL = 1e12, FARTHEST = 1e30;

static DVec3 last_index(const Array *layout) {
    return dvec3((double)layout->shape[0] - 1, (double)layout->shape[1] - 1, (double)layout->shape[2] - 1);
}

static DVec3 cell_sides(const Transform *to_world) {
    const Transform columns = transform_with_axes(to_world->rows);
    return dvec3(dvec3_length(columns.rows[0]), dvec3_length(columns.rows[1]), dvec3_length(columns.rows[2]));
}

bool volume_check(const VolumeSpec *spec, const Array *layout, Error *error) {
    const DVec3 sides = cell_sides(&spec->to_world);
    const Transform to_index = transform_inverse(&spec->to_world);
    if (!(dvec3_largest(sides) <= LARGEST_CELL &&
          dvec3_largest(cell_sides(&to_index)) <= 1 / SMALLEST_CELL)) {
        return FAIL(error, ERROR_INVALID, "to be drawn, its samples must be from %g to %g apart",
                    SMALLEST_CELL, LARGEST_CELL);
    }
    return dvec3_largest(transform_point(&spec->to_world, last_index(layout))) <= FARTHEST ||
           FAIL(error, ERROR_INVALID, "to be drawn, it must lie within %g of zero", FARTHEST);
}

uint32_t volume_ray_cost(const VolumeSpec *spec, const Array *layout) {
    const double steps = spec->mode == VOLUME_SLICE ? 0 : dvec3_length(last_index(layout)) / spec->step;
    return 1 + (uint32_t)steps * (1 + spec->row_count / ROWS_PER_STEP);
}

static bool casts_shadows(const VolumeSpec *spec) {
    return spec->mode == VOLUME_COMPOSITE && (spec->light == VOLUME_SHADOWED || spec->light == VOLUME_SOFT);
}

// A point for every second sample, or fewer.
static ShadowGrid lay_out_shadows(DVec3 last) {
    const double spacing = max_f64(2, dvec3_largest(last) / (LONGEST_SHADOW_SIDE - 1));
    const DVec3 sides = dvec3_max(last, dvec3(1, 1, 1));
    const DVec3 cells = {ceil(sides.x / spacing), ceil(sides.y / spacing), ceil(sides.z / spacing)};
    return (ShadowGrid){.shape = {(uint32_t)cells.x + 1, (uint32_t)cells.y + 1, (uint32_t)cells.z + 1},
                        .scale = dvec3_narrow(dvec3(cells.x / sides.x, cells.y / sides.y, cells.z / sides.z)),
                        .spacing = (float)spacing};
}

size_t volume_estimate(const VolumeSpec *spec, const Array *layout) {
    const Index3 last = block_of_point(dvec3_narrow(last_index(layout)));
    return (size_t)2 * index3_count((Index3){last.i + 1, last.j + 1, last.k + 1}) +
           (spec->row_count + MOST_PRESET_ROWS) * (sizeof(TransferPiece) + sizeof(ValueRange)) +
           (casts_shadows(spec) ? index3_count(lay_out_shadows(last_index(layout)).shape) * sizeof(float)
                                : 0);
}

// ---- The transfer function, in terms of samples.

// Rows that fall on the same float32 make a jump. `pieces` has room for one more than the rows.
static uint32_t list_pieces(const TransferRow *rows, uint32_t count, double bias, TransferPiece *pieces) {
    uint32_t listed = 0;
    for (uint32_t next = 0; next <= count; next++) {
        const TransferRow *from = &rows[next > 0 ? next - 1 : 0], *to = &rows[min_u32(next, count - 1)];
        const float low = next > 0 ? (float)(from->value - bias) : -8 * LARGEST_SAMPLE;
        const float high = next < count ? (float)(to->value - bias) : 8 * LARGEST_SAMPLE;
        const DVec3 color = {from->red, from->green, from->blue};
        if (low < high) {
            pieces[listed++] = (TransferPiece){
                .low = low,
                .high = high,
                .inverse_width = from == to ? 0 : (float)min_f64(1 / ((double)high - low), FLT_MAX),
                .color = dvec3_narrow(color),
                .extinction = (float)from->extinction,
                .color_rise = dvec3_narrow(dvec3_sub(dvec3(to->red, to->green, to->blue), color)),
                .extinction_rise = (float)to->extinction - (float)from->extinction};
        }
    }
    return listed;
}

static uint32_t list_visible(const TransferPiece *pieces, uint32_t count, ValueRange *visible) {
    uint32_t listed = 0;
    bool joins = false;
    for (const TransferPiece *piece = pieces; piece < pieces + count; piece++) {
        const bool shows = piece->extinction > 0 || piece->extinction_rise > 0;
        if (shows && !joins) {
            visible[listed++].low = piece->extinction > 0 ? piece->low : nextafterf(piece->low, INFINITY);
        }
        if (shows) {
            visible[listed - 1].high = nextafterf(piece->high, -INFINITY);
        }
        joins = shows;
    }
    return listed;
}

static void find_clearances(Medium *medium, Stream *stream, Arena *arena, const ValueRange *visible,
                            uint32_t count) {
    const Index3 blocks = medium->bricks.blocks;
    BlockMarking marking = {.bricks = medium->bricks, .visible_count = count};
    SCRATCH_NEW(stream, marking.visible, count + 1);
    UPLOAD(stream, marking.visible, visible, count);
    SCRATCH_NEW(stream, marking.clearances, index3_count(blocks));
    ARENA_NEW(stream, arena, medium->clearances, index3_count(blocks));
    launch_mark_empty_blocks(stream, index3_count(blocks), &marking);
    const ClearanceSpreading axes[] = {
        {marking.clearances, medium->clearances, 1, blocks.k},
        {medium->clearances, marking.clearances, blocks.k, blocks.j},
        {marking.clearances, medium->clearances, blocks.j * blocks.k, blocks.i}};
    for (size_t axis = 0; axis < COUNT_OF(axes); axis++) {
        launch_spread_clearances(stream, index3_count(blocks), &axes[axis]);
    }
}

static bool set_transfer(VolumeDrawing *drawing, Stream *stream, Arena *arena, Pool *pool,
                         const TransferRow *rows, uint32_t row_count, Error *error) {
    Medium *medium = &drawing->medium;
    TransferPiece *pieces = pool_alloc(pool, row_count + 1, sizeof *pieces, error);
    ValueRange *visible = pieces ? pool_alloc(pool, row_count + 1, sizeof *visible, error) : NULL;
    if (!visible) {
        return false;
    }
    medium->piece_count = list_pieces(rows, row_count, medium->of_labels ? 0 : medium->bricks.bias, pieces);
    UPLOAD_NEW(stream, arena, medium->pieces, pieces, medium->piece_count);
    if (drawing->mode == VOLUME_COMPOSITE) {
        visible[0] = (ValueRange){nextafterf(medium->lowest, INFINITY), FLT_MAX};
        find_clearances(medium, stream, arena, visible,
                        medium->of_labels ? 1 : list_visible(pieces, medium->piece_count, visible));
    }
    pool_free(pool, visible);
    pool_free(pool, pieces);
    return stream_ok(stream, error);
}

// ---- The whole.

static Medium place_medium(const VolumeSamples *samples, const VolumeSpec *spec, bool of_labels) {
    const Bricks *bricks = &samples->bricks;
    const VolumeSummary *summary = &samples->summary;
    const Transform to_index = transform_inverse(&spec->to_world);
    return (Medium){.bricks = *bricks,
                    .to_index = {dvec3_narrow(to_index.rows[0]), dvec3_narrow(to_index.rows[1]),
                                 dvec3_narrow(to_index.rows[2])},
                    .half = vec3_scale(vec3_max(bricks->last, grey(1)), 0.5F),
                    .step = (float)spec->step,
                    .lowest = (float)(summary->lowest - bricks->bias),
                    .flat_rise =
                        of_labels ? 0.01F : max_f32((float)((summary->high - summary->low) / 1000), 1e-36F),
                    .of_labels = of_labels};
}

static Vec3 lowest_corner(const Medium *medium) {
    return vec3_add_scaled(vec3_scale(medium->half, -1), medium->bricks.last, 0.5F);
}

static Vec3 highest_corner(const Medium *medium) {
    return vec3_add_scaled(medium->half, medium->bricks.last, 0.5F);
}

bool volume_open(Volume *volume, Stream *stream, Arena *arena, Pool *pool, const VolumeSamples *samples,
                 const VolumeSpec *spec, Error *error) {
    const DVec3 last = vec3_widen(samples->bricks.last), sides = cell_sides(&spec->to_world);
    const DVec3 cells = dvec3_max(last, dvec3(1, 1, 1));
    const PresetTransfer preset =
        preset_transfer(spec->preset, &samples->summary,
                        dvec3_length(dvec3(cells.x * sides.x, cells.y * sides.y, cells.z * sides.z)),
                        min_f64(min_f64(sides.x, sides.y), sides.z));
    const double *window = spec->window[0] != spec->window[1] ? spec->window : preset.window;
    VolumeDrawing *drawing = &volume->drawing;
    *drawing =
        (VolumeDrawing){.medium = place_medium(samples, spec, !spec->rows && preset.of_labels),
                        .lighting.kind = spec->light,
                        .mode = spec->mode,
                        .window_low = (float)(window[0] - samples->bricks.bias),
                        .window_scale = (float)clamp_f64(1 / (window[1] - window[0]), -FLT_MAX, FLT_MAX),
                        .colored = spec->rows != NULL};
    volume->to_world = spec->to_world;
    volume->bounds = transform_box(&spec->to_world, (DBox){vec3_widen(lowest_corner(&drawing->medium)),
                                                           vec3_widen(highest_corner(&drawing->medium))});
    if (casts_shadows(spec)) {
        ShadowGrid *shadows = &drawing->lighting.shadows;
        *shadows = lay_out_shadows(last);
        ARENA_NEW(stream, arena, shadows->roots, index3_count(shadows->shape));
    }
    return set_transfer(drawing, stream, arena, pool, spec->rows ? spec->rows : preset.rows,
                        spec->rows ? spec->row_count : preset.row_count, error);
}

bool volume_extend_reach(const Volume *volume, Stream *stream, const ReachProbe *probe, Reach *reach,
                         Error *error) {
    const Medium *medium = &volume->drawing.medium;
    uint32_t keys[REACH_COUNT] = {0};
    if (medium->clearances.at) {
        VolumeReaching args = {.medium = *medium, .to_world = volume->to_world, .probe = *probe};
        SCRATCH_NEW(stream, args.keys, REACH_COUNT);
        DEVICE_FILL(stream, args.keys, 0, REACH_COUNT);
        launch_measure_volume_reach(stream, medium->bricks.blocks.i * medium->bricks.blocks.j, &args);
        DOWNLOAD(stream, keys, args.keys, REACH_COUNT);
    }
    if (keys[0] == 0) {
        reach_include_cells(reach, probe, &volume->to_world, lowest_corner(medium), highest_corner(medium));
    }
    for (int side = 0; side < REACH_COUNT && keys[0] != 0; side++) {
        reach->sides[side] = max_f64(f32_of_key(keys[side]), reach->sides[side]);
    }
    return stream_ok(stream, error);
}
