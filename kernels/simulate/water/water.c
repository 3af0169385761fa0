#include "kernels/simulate/water/water.h"

#include "kernels/maths/transcendental.h"
#include "kernels/simulate/water/list.h"

static const double CELL_COST = 16 * COST_OF_A_BYTE, DROP_REACH = 4.5;

double water_step_limit(const Water *water) {
    return water->spacing / (water->speed * sqrt(2));
}

void water_allocate(Water *water, Stream *stream, Arena *arena, bool with_obstacles) {
    const size_t count = water_cell_count(water);
    ARENA_NEW(stream, arena, water->grid.heights, count);
    ARENA_NEW(stream, arena, water->grid.velocities, count);
    ARENA_NEW(stream, arena, water->spare_heights, count);
    ARENA_NEW(stream, arena, water->spare_velocities, count);
    if (with_obstacles) {
        ARENA_NEW(stream, arena, water->grid.sides, count);
    }
}

void water_set_obstacles(const Water *water, Stream *stream, Pace *pace, DeviceF32 obstacles,
                         bool sends_waves) {
    WaterWalling args = {water->grid, obstacles, sends_waves, (float)(water->speed / water->spacing),
                         .spacing = (float)water->spacing};
    for (Span span; pace_next(pace, water_cell_count(water), 2 * CELL_COST, &span);) {
        args.first = (uint32_t)span.first;
        launch_water_wall(stream, span.count, &args);
    }
}

void water_add_drop(const Water *water, Stream *stream, Pace *pace, const Drop *drop) {
    const WaterGrid *grid = &water->grid;
    const double reach = DROP_REACH * drop->radius / water->spacing;
    WaterDropping args = {.grid = *grid,
                          .row = grid->rows - 1 - drop->position[1] / water->spacing,
                          .column = drop->position[0] / water->spacing,
                          .per_radius = water->spacing / drop->radius,
                          .height = (float)drop->height};
    args.top = (uint32_t)clamp_f64(ceil(args.row - reach), 0, grid->rows);
    args.left = (uint32_t)clamp_f64(ceil(args.column - reach), 0, grid->columns);
    args.width = (uint32_t)clamp_f64(floor(args.column + reach) + 1, args.left, grid->columns) - args.left;
    const uint32_t rows = (uint32_t)clamp_f64(floor(args.row + reach) + 1, args.top, grid->rows) - args.top;
    for (Span span; pace_next(pace, (uint64_t)rows * args.width, 2 * CELL_COST, &span);) {
        args.first = (uint32_t)span.first;
        launch_water_drop(stream, span.count, &args);
    }
}

// An edge lies half a cell beyond the last cell.
void water_add_mirrored_drop(const Water *water, Stream *stream, Pace *pace, const Drop *drop) {
    const double x = drop->position[0], y = drop->position[1], spacing = water->spacing;
    const double xs[] = {x, -spacing - x, (2.0 * water->grid.columns - 1) * spacing - x};
    const double ys[] = {y, -spacing - y, (2.0 * water->grid.rows - 1) * spacing - y};
    for (int image = 0; image < 9; image++) {
        water_add_drop(water, stream, pace,
                       &(Drop){{xs[image % 3], ys[image / 3]}, drop->radius, .height = drop->height});
    }
}

// The kick is the exact solution for a constant force under the damping, so no damping makes it unstable.
void water_advance(Water *water, Stream *stream, Pace *pace, double dt, Watch watch) {
    WaterGrid *grid = &water->grid;
    const double decay = water->damping * dt, kept = exp_f64(-decay), rate = water->speed / water->spacing;
    const double share = decay > 1e-5 ? (1 - kept) / decay : 1 - decay / 2;
    WaterStepping args = {.grid = *grid,
                          .new_heights = water->spare_heights,
                          .new_velocities = water->spare_velocities,
                          .half_dt = (float)(dt / 2),
                          .kept = (float)kept,
                          .kick = (float)(rate * rate * dt * share),
                          .watch = watch};
    const uint64_t items = divide_up(grid->rows, ROWS_OF_A_STRIP) * grid->columns;
    for (Span span; pace_next(pace, items, ROWS_OF_A_STRIP * CELL_COST, &span);) {
        args.first = (uint32_t)span.first;
        launch_water_step(stream, span.count, &args);
    }
    if (pace_once(pace)) {
        water->spare_heights = grid->heights;
        water->spare_velocities = grid->velocities;
        grid->heights = args.new_heights;
        grid->velocities = args.new_velocities;
    }
}

void water_make_mesh(const Water *water, Stream *stream, Pace *pace, Arena *arena, double wall_height,
                     Mesh *host, DeviceMesh *mesh) {
    sheet_make(stream, pace, arena, water->grid.rows, water->grid.columns, host, mesh);
    WaterShaping args = {.grid = water->grid,
                         .spacing = water->spacing,
                         .positions = mesh->positions,
                         .triangles = {wall_height > 0 ? mesh->triangles.at : NULL},
                         .wall_height = (float)wall_height};
    for (Span span; pace_next(pace, water_cell_count(water), 2 * CELL_COST, &span);) {
        args.first = (uint32_t)span.first;
        launch_water_shape(stream, span.count, &args);
    }
}
