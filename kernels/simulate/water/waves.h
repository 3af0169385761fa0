// The wave equation on a grid of cells, h'' = speed^2 laplacian(h) - damping h'. Nothing flows through an
// edge or an obstacle's side, so waves reflect there and the volume is kept.
//
// A step is leapfrog in the order drift, kick, drift. Each cell works out its neighbours' first drift again,
// so the step reads the state once and writes it once.
#pragma once

#include "kernels/maths/float32.h"
#include "kernels/simulate/watch.h"

// A cell's bits in `sides`: which of its neighbours are obstacles, and whether it is one.
enum { SHUT_WEST = 1, SHUT_EAST = 2, SHUT_NORTH = 4, SHUT_SOUTH = 8, OBSTACLE = 16 };

enum { ROWS_OF_A_STRIP = 4 };

typedef struct WaterGrid {
    uint32_t rows, columns;
    DeviceF32 heights, velocities;
    DeviceU8 sides; // NULL without obstacles
} WaterGrid;

typedef struct WaterStepping {
    WaterGrid grid;
    DeviceF32 new_heights, new_velocities;
    uint32_t first;
    float half_dt;
    float kept, kick; // the new velocity is kept * the old + kick * the neighbours' excess
    Watch watch;
} WaterStepping;

PORTABLE float drifted(const WaterStepping *args, uint32_t cell) {
    return fmaf(args->grid.velocities.at[cell], args->half_dt, args->grid.heights.at[cell]);
}

// One column of a strip of rows. All its loads come before its stores.
PORTABLE void water_step(const WaterStepping *args, uint32_t index) {
    const WaterGrid *grid = &args->grid;
    const uint32_t columns = grid->columns, last = grid->rows - 1;
    const uint32_t top = (args->first + index) / columns * ROWS_OF_A_STRIP,
                   column = (args->first + index) % columns;
    float middles[ROWS_OF_A_STRIP + 2], wests[ROWS_OF_A_STRIP], easts[ROWS_OF_A_STRIP],
        speeds[ROWS_OF_A_STRIP];
    uint32_t sides[ROWS_OF_A_STRIP];
    middles[0] = drifted(args, (top - (top > 0)) * columns + column);
    middles[ROWS_OF_A_STRIP + 1] = drifted(args, min_u32(top + ROWS_OF_A_STRIP, last) * columns + column);
    for (uint32_t row = 0; row < ROWS_OF_A_STRIP; row++) {
        const uint32_t cell = min_u32(top + row, last) * columns + column;
        middles[row + 1] = drifted(args, cell);
        wests[row] = drifted(args, cell - (column > 0));
        easts[row] = drifted(args, cell + (column + 1 < columns));
        speeds[row] = grid->velocities.at[cell];
        sides[row] = grid->sides.at ? grid->sides.at[cell] : 0;
    }
    float poison = 0; // NaN if a height is not finite
    for (uint32_t row = 0; row < ROWS_OF_A_STRIP; row++) {
        const float middle = middles[row + 1];
        const float across = (sides[row] & SHUT_WEST ? 0 : wests[row] - middle) +
                             (sides[row] & SHUT_EAST ? 0 : easts[row] - middle);
        const float along = (sides[row] & SHUT_NORTH ? 0 : middles[row] - middle) +
                            (sides[row] & SHUT_SOUTH ? 0 : middles[row + 2] - middle);
        const float velocity = fmaf(across + along, args->kick, speeds[row] * args->kept);
        const float height = fmaf(velocity, args->half_dt, middle);
        if (top + row <= last) {
            args->new_velocities.at[(top + row) * columns + column] = velocity;
            args->new_heights.at[(top + row) * columns + column] = height;
            poison = fmaf(height, 0, poison);
        }
    }
    watch_f32(&args->watch, poison);
}

// ---- Starting.

typedef struct WaterWalling {
    WaterGrid grid;
    DeviceF32 obstacles; // or NULL for a wall with two slits
    bool sends_waves;    // a train of them, eastwards
    float rate;          // speed / spacing
    float spacing;
    uint32_t first;
} WaterWalling;

PORTABLE bool is_obstacle(const WaterWalling *args, uint32_t row, uint32_t column) {
    const WaterGrid *grid = &args->grid;
    if (args->obstacles.at) {
        return args->obstacles.at[row * grid->columns + column] != 0;
    }
    const float x = ((float)column + 0.5F) / (float)grid->columns,
                y = ((float)row + 0.5F) / (float)grid->rows;
    return fabsf(x - 0.42F) < 0.012F && fabsf(fabsf(y - 0.5F) - 0.11F) > 0.025F;
}

// An obstacle holds no water.
PORTABLE void water_wall(const WaterWalling *args, uint32_t index) {
    const WaterGrid *grid = &args->grid;
    const uint32_t cell = args->first + index, row = cell / grid->columns, column = cell % grid->columns;
    if (is_obstacle(args, row, column)) {
        grid->sides.at[cell] = OBSTACLE | SHUT_WEST | SHUT_EAST | SHUT_NORTH | SHUT_SOUTH;
        grid->heights.at[cell] = grid->velocities.at[cell] = 0;
        return;
    }
    grid->sides.at[cell] =
        (uint8_t)((column > 0 && is_obstacle(args, row, column - 1) ? SHUT_WEST : 0) |
                  (column + 1 < grid->columns && is_obstacle(args, row, column + 1) ? SHUT_EAST : 0) |
                  (row > 0 && is_obstacle(args, row - 1, column) ? SHUT_NORTH : 0) |
                  (row + 1 < grid->rows && is_obstacle(args, row + 1, column) ? SHUT_SOUTH : 0));
    const float waves = 15, phase = waves * ((float)column + 0.5F) / (float)grid->columns;
    if (args->sends_waves && phase < 6) {
        // A cosine series with no constant term, whose ends are smooth.
        const SinCos32 wave = sincos_turns(phase), window = sincos_turns(phase / 6);
        const float amplitude = 0.0028F * (float)grid->columns * args->spacing;
        const float slope = 2 * PI_F32 * waves / (float)grid->columns;
        grid->heights.at[cell] = amplitude * (1 - window.cos) * wave.cos;
        grid->velocities.at[cell] =
            amplitude * slope * args->rate * ((1 - window.cos) * wave.sin - window.sin * wave.cos / 6);
    }
}

// ---- Drops.

typedef struct WaterDropping {
    WaterGrid grid;
    uint32_t top, left, width; // of the cells that it reaches
    uint32_t first;
    double row, column, per_radius; // in cells
    float height;
} WaterDropping;

// A bump in a shallow moat of the same volume.
PORTABLE void water_drop(const WaterDropping *args, uint32_t index) {
    const WaterGrid *grid = &args->grid;
    const uint32_t row = args->top + (args->first + index) / args->width;
    const uint32_t column = args->left + (args->first + index) % args->width,
                   cell = row * grid->columns + column;
    const float down = (float)((row - args->row) * args->per_radius);
    const float across = (float)((column - args->column) * args->per_radius);
    const float square = min_f32(fmaf(down, down, across * across), 100);
    if (!grid->sides.at || !(grid->sides.at[cell] & OBSTACLE)) {
        grid->heights.at[cell] += args->height * ((1 - square) * exp_f32(-square));
    }
}

// ---- Meshes.

typedef struct WaterShaping {
    WaterGrid grid;
    uint32_t first;
    double spacing;
    DeviceVec3 positions;
    // For the obstacles' mesh; NULL for the water's.
    DeviceTriangles triangles;
    float wall_height;
} WaterShaping;

// The obstacles are a sheet that stands above the water where they are and dives under it beside them. Its
// other triangles shrink to points.
PORTABLE void water_shape(const WaterShaping *args, uint32_t index) {
    const WaterGrid *grid = &args->grid;
    const uint32_t cell = args->first + index, row = cell / grid->columns, column = cell % grid->columns;
    const float height = !args->triangles.at               ? grid->heights.at[cell]
                         : grid->sides.at[cell] & OBSTACLE ? args->wall_height
                                                           : -args->wall_height;
    args->positions.at[cell] =
        vec3((float)(column * args->spacing), (float)((grid->rows - 1 - row) * args->spacing), height);
    if (args->triangles.at && row + 1 < grid->rows && column + 1 < grid->columns &&
        !(grid->sides.at[cell] & (SHUT_EAST | SHUT_SOUTH)) &&
        !(grid->sides.at[cell + grid->columns + 1] & OBSTACLE)) {
        const Triangle point = {{cell, cell, cell}};
        args->triangles.at[2 * (size_t)(cell - row)] = point;
        args->triangles.at[2 * (size_t)(cell - row) + 1] = point;
    }
}
