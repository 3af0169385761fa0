// Waves on a grid. Cell [row, column] lies at (column, rows - 1 - row) times the spacing.
#pragma once

#include "kernels/simulate/sheet.h"
#include "kernels/simulate/water/waves.h"

typedef struct Water {
    WaterGrid grid;
    double spacing, speed, damping;
    DeviceF32 spare_heights, spare_velocities;
} Water;

typedef struct Drop {
    double position[2], radius, height;
    double time;
} Drop;

enum { WATER_BYTES_PER_CELL = 4 * sizeof(float) + 1 };

static inline size_t water_cell_count(const Water *water) {
    return (size_t)water->grid.rows * water->grid.columns;
}

// The longest step that is stable.
double water_step_limit(const Water *water);

// The state is left uninitialised.
void water_allocate(Water *water, Stream *stream, Arena *arena, bool with_obstacles);

// Once the state is there. `obstacles` has a value for each cell, or is NULL for a wall with two slits.
void water_set_obstacles(const Water *water, Stream *stream, Pace *pace, DeviceF32 obstacles,
                         bool sends_waves);

void water_add_drop(const Water *water, Stream *stream, Pace *pace, const Drop *drop);

// With its images in the edges, which give back what those cut off, so that it adds no water there either.
void water_add_mirrored_drop(const Water *water, Stream *stream, Pace *pace, const Drop *drop);

void water_advance(Water *water, Stream *stream, Pace *pace, double dt, Watch watch);

// As sheet_make, with the positions: of the water if `wall_height` is 0, and else of the obstacles.
void water_make_mesh(const Water *water, Stream *stream, Pace *pace, Arena *arena, double wall_height,
                     Mesh *host, DeviceMesh *mesh);
