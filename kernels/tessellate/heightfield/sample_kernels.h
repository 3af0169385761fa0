// Kernels that fill a grid from a raster or a formula, and look it over.
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/device/atomics.h"
#include "kernels/maths/formula.h"
#include "kernels/tessellate/heightfield/grid.h"

// Leaves float32 room for differences of heights.
#define LARGEST_HEIGHT 1e37

typedef enum HeightEncoding {
    HEIGHTS_TERRAIN_RGB, // these two are in the order of the parameter's choices
    HEIGHTS_TERRARIUM,
    HEIGHTS_PLAIN, // the first channel is the height
} HeightEncoding;

// What is not finite is a hole. A product that overflows stays infinite, for the survey to refuse.
PORTABLE double scaled_height(double value, double z_scale) {
    return fabs(value) < INFINITY ? value * z_scale : NAN;
}

// ---- A run of a raster's pixels, in file order: from the top row down.

typedef struct RasterRun {
    Grid grid;
    DeviceU8 pixels;
    uint32_t first;
    DType dtype;       // as raster_dtype gives it
    uint32_t channels; // with 2 or 4, the last is alpha
    HeightEncoding encoding;
    double nodata, nodata_margin, z_scale;
    DeviceU32 colored; // set if a pixel is not grey; or NULL
} RasterRun;

// The type to which a raster must be converted, which for the usual ones is their own.
PORTABLE DType raster_dtype(DType given) {
    const bool usual =
        given == DTYPE_UINT8 || given == DTYPE_INT16 || given == DTYPE_UINT16 || given == DTYPE_FLOAT32;
    return usual ? given : DTYPE_FLOAT64;
}

PORTABLE double raster_element(const RasterRun *run, uint32_t pixel, uint32_t channel) {
    const size_t at = (size_t)pixel * run->channels + channel;
    switch (run->dtype) {
    case DTYPE_UINT8:
        return run->pixels.at[at];
    case DTYPE_INT16:
        return ((const int16_t *)run->pixels.at)[at];
    case DTYPE_UINT16:
        return ((const uint16_t *)run->pixels.at)[at];
    case DTYPE_FLOAT32:
        return ((const float *)run->pixels.at)[at];
    default:
        return ((const double *)run->pixels.at)[at];
    }
}

PORTABLE void heightfield_read_raster(const RasterRun *run, uint32_t index) {
    double value = raster_element(run, index, 0);
    if (run->colored.at &&
        (raster_element(run, index, 1) != value || raster_element(run, index, 2) != value)) {
        atomic_max_u32(run->colored.at, 1);
    }
    if (run->encoding != HEIGHTS_PLAIN) {
        const double code =
            value * 65536 + raster_element(run, index, 1) * 256 + raster_element(run, index, 2);
        value = run->encoding == HEIGHTS_TERRAIN_RGB ? (code - 100000) / 10 : code / 256 - 32768;
    }
    const bool clear = run->channels % 2 == 0 && raster_element(run, index, run->channels - 1) == 0;
    const uint32_t columns = run->grid.x.count, pixel = run->first + index;
    run->grid.heights.at[(run->grid.y.count - 1 - pixel / columns) * columns + pixel % columns] =
        clear || fabs(value - run->nodata) <= run->nodata_margin ? NAN : scaled_height(value, run->z_scale);
}

// ---- A run of samples of a formula in x and y.

typedef struct FormulaRun {
    Grid grid;
    uint32_t first;
    double z_scale;
    Formula formula;
} FormulaRun;

PORTABLE void heightfield_read_formula(const FormulaRun *run, uint32_t index) {
    const Grid *grid = &run->grid;
    const uint32_t sample = run->first + index;
    const double place[] = {axis_coordinate(&grid->x, sample % grid->x.count),
                            axis_coordinate(&grid->y, sample / grid->x.count)};
    grid->heights.at[sample] = scaled_height(formula_evaluate(&run->formula, place), run->z_scale);
}

// ---- The survey. Each finding is a maximum, so all start at 0.

enum { SURVEY_HIGHEST, SURVEY_DEEPEST, SURVEY_HOLES, SURVEY_TOO_LARGE, SURVEY_FINDINGS };
enum { SURVEY_RUN = 32 };

typedef struct Survey {
    Grid grid;
    DeviceU64 findings;
} Survey;

PORTABLE void heightfield_survey(const Survey *survey, uint32_t index) {
    const uint32_t end = min_u32((index + 1) * SURVEY_RUN, survey->grid.x.count * survey->grid.y.count);
    double highest = -INFINITY, deepest = -INFINITY;
    bool holes = false;
    for (uint32_t sample = index * SURVEY_RUN; sample < end; sample++) {
        const double height = survey->grid.heights.at[sample];
        highest = max_f64(height, highest);
        deepest = max_f64(-height, deepest);
        holes |= isnan(height);
        if (fabs(height) > LARGEST_HEIGHT) {
            atomic_max_u64(&survey->findings.at[SURVEY_TOO_LARGE], sample + 1);
        }
    }
    atomic_max_u64(&survey->findings.at[SURVEY_HIGHEST], key_of_double(highest));
    atomic_max_u64(&survey->findings.at[SURVEY_DEEPEST], key_of_double(deepest));
    if (holes) {
        atomic_max_u64(&survey->findings.at[SURVEY_HOLES], 1);
    }
}

// ---- Roles.
//
// The mesh covers the whole cells. Every sample between a whole cell and a broken one is required, and a
// Delaunay triangulation joins any two of its vertices that are one step apart. So once those are in, each
// face lies wholly in the mesh or wholly in a hole, and later insertions cannot cross the rim.

typedef struct RoleCasting {
    Grid grid;
    bool lock_border;
} RoleCasting;

PORTABLE void heightfield_cast_roles(const RoleCasting *casting, uint32_t index) {
    const Grid *grid = &casting->grid;
    const int32_t x = (int32_t)(index % grid->x.count), y = (int32_t)(index / grid->x.count);
    uint32_t cells = 0, whole = 0;
    for (int32_t row = max_i32(y - 1, 0); row <= min_i32(y, (int32_t)grid->y.count - 2); row++) {
        for (int32_t column = max_i32(x - 1, 0); column <= min_i32(x, (int32_t)grid->x.count - 2); column++) {
            cells++;
            whole += !grid->has_holes || grid_cell_is_whole(grid, column, row);
        }
    }
    // The grid's own corners, which have one cell, are vertices from the start.
    const bool required = whole < cells || (casting->lock_border && cells == 2);
    grid->roles.at[index] = whole == 0 ? SAMPLE_UNUSED : required ? SAMPLE_REQUIRED : SAMPLE_FREE;
}
