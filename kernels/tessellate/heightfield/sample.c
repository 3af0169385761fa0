// From a raster or a formula to a complete grid.
#include "kernels/tessellate/heightfield/stages.h"

// Without a tolerance: a share of the range of heights, or of each height for relative errors. Under a budget
// it is only there to keep triangles from being spent on rounding noise.
static const double DEFAULT_TOLERANCE = 1e-3, DEFAULT_TOLERANCE_WITH_BUDGET = 1e-6;

bool heightfield_refuse_colors(Error *error) {
    return FAIL(error, ERROR_INVALID, "heights: a colour image needs an encoding: terrain-rgb or terrarium");
}

static bool read_raster(const Heightfield *field, Stream *stream, uint32_t count, Error *error) {
    const HeightfieldSpec *spec = &field->spec;
    const DeviceArray *raster = &spec->raster;
    // Programs print a type's lowest value to a few digits. No height lies near it.
    const bool extreme = fabs(spec->nodata) > 2 * LARGEST_HEIGHT;
    RasterRun run = {
        .grid = field->grid,
        .first = field->sampled,
        .dtype = raster->dtype,
        .channels = raster->rank == 3 ? (uint32_t)raster->shape[2] : 1,
        .encoding = spec->encoding,
        // A float32 raster holds -9999.9 only as nearly as it can.
        .nodata = raster->dtype == DTYPE_FLOAT32 && !extreme ? (float)spec->nodata : spec->nodata,
        .nodata_margin = extreme ? 1e-3 * fabs(spec->nodata) : 0,
        .z_scale = spec->z_scale,
    };
    run.pixels.at = (uint8_t *)device_array_part(stream, raster, (size_t)run.first * run.channels,
                                                 (size_t)count * run.channels);
    if (run.channels >= 3 && run.encoding == HEIGHTS_PLAIN) {
        SCRATCH_NEW(stream, run.colored, 1);
        DEVICE_FILL(stream, run.colored, 0, 1);
    }
    launch_heightfield_read_raster(stream, count, &run);
    return !run.colored.at || !stream_read_u32(stream, run.colored, 0) || heightfield_refuse_colors(error);
}

static bool fail_too_large(const Heightfield *field, uint32_t sample, Error *error) {
    const Grid *grid = &field->grid;
    const uint32_t x = sample % grid->x.count, y = sample / grid->x.count;
    if (field->spec.formula) {
        return FAIL(error, ERROR_INVALID,
                    "formula: the height at x = %g, y = %g is beyond %g either way; use z_scale",
                    axis_coordinate(&grid->x, x), axis_coordinate(&grid->y, y), LARGEST_HEIGHT);
    }
    return FAIL(
        error, ERROR_INVALID,
        "heights: row %u, column %u is beyond %g either way; if it stands for no data, give it as nodata",
        grid->y.count - 1 - y, x, LARGEST_HEIGHT);
}

static bool survey(Heightfield *field, Stream *stream, Error *error) {
    Survey args = {.grid = field->grid};
    uint64_t findings[SURVEY_FINDINGS];
    SCRATCH_NEW(stream, args.findings, SURVEY_FINDINGS);
    DEVICE_FILL(stream, args.findings, 0, SURVEY_FINDINGS);
    launch_heightfield_survey(stream, (uint32_t)divide_up(field->sampled, SURVEY_RUN), &args);
    DOWNLOAD(stream, findings, args.findings, SURVEY_FINDINGS);
    if (findings[SURVEY_TOO_LARGE]) {
        return fail_too_large(field, (uint32_t)findings[SURVEY_TOO_LARGE] - 1, error);
    }
    const double lowest = -double_of_key(findings[SURVEY_DEEPEST]),
                 highest = double_of_key(findings[SURVEY_HIGHEST]);
    field->lowest = lowest <= highest ? lowest : 0;
    field->highest = lowest <= highest ? highest : 0;
    field->grid.has_holes = findings[SURVEY_HOLES];
    return stream_ok(stream, error);
}

static double axis_rounding(const GridAxis *axis, double origin) {
    double most = 0;
    for (uint32_t index = 0; index < axis->count; index++) {
        most = max_f64(most, offset_rounding(axis_coordinate(axis, index), origin));
    }
    return most / axis->step;
}

// Heights and places have sizes of their own, so each gets its own origin. Heights keep an origin of 0 where
// they must round in proportion to their size, or alike in every tile.
static void choose_origin(Heightfield *field) {
    Grid *grid = &field->grid;
    grid->origin =
        mesh_choose_origin((DBox){{grid->x.first, grid->y.first, 0}, {grid->x.last, grid->y.last, 0}});
    if (!grid->relative && !field->spec.lock_border) {
        grid->origin.z =
            mesh_choose_origin((DBox){{0, 0, field->lowest - field->spec.base}, {0, 0, field->highest}}).z;
    }
    if (field->spec.without_origin) {
        grid->origin = dvec3(0, 0, 0);
    }
    grid->x_rounding = axis_rounding(&grid->x, grid->origin.x);
    grid->y_rounding = axis_rounding(&grid->y, grid->origin.y);
}

static bool complete_grid(Heightfield *field, Stream *stream, Error *error) {
    const HeightfieldSpec *spec = &field->spec;
    if (!survey(field, stream, error)) {
        return false;
    }
    choose_origin(field);
    const double share = spec->budget ? DEFAULT_TOLERANCE_WITH_BUDGET : DEFAULT_TOLERANCE;
    field->tolerance = !isnan(spec->tolerance) ? spec->tolerance
                       : spec->relative        ? share
                                               : share * (field->highest - field->lowest);
    if (field->grid.has_holes || spec->lock_border) {
        ARENA_NEW(stream, field->arena, field->grid.roles, field->sampled);
        launch_heightfield_cast_roles(stream, field->sampled, &(RoleCasting){field->grid, spec->lock_border});
    }
    return stream_ok(stream, error);
}

bool heightfield_sample(Heightfield *field, Stream *stream, Error *error) {
    const HeightfieldSpec *spec = &field->spec;
    const uint32_t total = spec->x.count * spec->y.count;
    if (field->sampled == 0) {
        field->grid = (Grid){.x = spec->x,
                             .y = spec->y,
                             .x_bits = bit_width_u32(spec->x.count - 1),
                             .relative = spec->relative};
        ARENA_NEW(stream, field->arena, field->grid.heights, total);
    }
    const uint32_t count = min_u32(total - field->sampled, stream_slice(stream));
    if (spec->formula) {
        launch_heightfield_read_formula(
            stream, count, &(FormulaRun){field->grid, field->sampled, spec->z_scale, *spec->formula});
    } else if (!read_raster(field, stream, count, error)) {
        return false;
    }
    field->sampled += count;
    return field->sampled < total ? stream_ok(stream, error) : complete_grid(field, stream, error);
}
