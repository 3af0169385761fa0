// POST /v1/simulate/water: the wave equation on a grid, with drops and obstacles.
#include "kernels/simulate/water/water.h"

#include <stdlib.h>

#include "kernels/simulate/chance.h"
#include "kernels/simulate/spread.h"
#include "server/jobs/made_mesh.h"
#include "server/jobs/simulate/simulation.h"

enum { MOST_CELLS = 1 << 30, MOST_DROPS = 1 << 16, MOST_RAIN_IN_A_STEP = 1 << 12 };
enum { SURFACE_BYTES_PER_CELL = sizeof(Vec3) + 2 * sizeof(Triangle), DRAWN_BYTES_PER_CELL = 400 };
enum { START_DROP, START_RAIN, START_SLITS };

// In spacings: a drop's radius by default, and how far an obstacle stands out of the water.
static const double DROP_RADIUS = 5, WALL_HEIGHT = 5;

typedef struct WaterJob {
    Simulation simulation;
    DeviceArray heights, velocities, obstacles;
    double resolution[2], spacing, speed, damping;
    ObjectList drops; // once decoded, those without a time come first, and then the others by theirs
    double rain, time;
    int64_t seed;

    Water water;
    double now;
    uint32_t next_drop;
} WaterJob;

static const char *const START_NAMES[] = {"drop", "rain", "slits", NULL};
static const char *const PRESETS[] = {
    "{\"spacing\": 0.01, \"damping\": 0.1, \"camera\": {\"elevation\": 28}}",
    "{\"spacing\": 0.01, \"damping\": 1.2, \"rain\": 6, \"camera\": {\"elevation\": 28}}",
    "{\"spacing\": 0.01, \"camera\": {\"elevation\": 28}}",
};

static const Param DROP_PARAMS[] = {
    {PARAM(Drop, position, NUMBERS), .range = {-1e30, 1e30}},
    {PARAM(Drop, radius, NUMBER), .range = {1e-30, 1e30}},
    {PARAM(Drop, height, NUMBER), .range = {-1e30, 1e30}},
    {PARAM(Drop, time, NUMBER), .range = {0, 1e30}},
    {0},
};

static bool read_drops(const ParamReader *reader, json_t *value, const char *path, void *target,
                       Error *error) {
    return object_list_read(reader, DROP_PARAMS, sizeof(Drop), MOST_DROPS, value, path, target, error);
}

static const ParamCustom DROPS_CUSTOM = {
    read_drops,
    "{\"type\":\"array\",\"items\":{\"type\":\"object\",\"additionalProperties\":false,\"properties\":{"
    "\"position\":{\"type\":\"array\",\"items\":{\"type\":\"number\"}},\"radius\":{\"type\":\"number\"},"
    "\"height\":{\"type\":\"number\"},\"time\":{\"type\":\"number\"}}}}"};

static const Param PARAMS[] = {
    PRESET_PARAM(START_NAMES),
    {PARAM(WaterJob, heights, DEVICE_ARRAY), .shape = "H,W", .element = AS_FLOAT32,
     .help = "Cell [row, col] lies at (col, rows - 1 - row) x spacing. By default the water is level."},
    {PARAM(WaterJob, velocities, DEVICE_ARRAY), .shape = "H,W", .element = AS_FLOAT32,
     .help = "How fast each height rises. By default 0."},
    {PARAM(WaterJob, obstacles, DEVICE_ARRAY), .shape = "H,W", .element = AS_FLOAT32,
     .help = "Not 0 where a cell is solid. Waves reflect off it, and its height is 0."},
    {PARAM(WaterJob, resolution, NUMBERS), .spread = true, .range = {1, MOST_CELLS},
     .help = "Rows and columns, or one for both, if no array gives them. A preset has 256."},
    {PARAM(WaterJob, spacing, NUMBER), .range = {1e-12, 1e12}, .fallback = "1",
     .help = "The side of a cell."},
    {PARAM(WaterJob, speed, NUMBER), .range = {1e-12, 1e12}, .fallback = "1", .help = "Of the waves."},
    {PARAM(WaterJob, damping, NUMBER), .range = {0, 1e30}, .fallback = "0",
     .help = "The rate at which velocities decay. Waves fade as exp(-damping x time / 2)."},
    {PARAM(WaterJob, drops, CUSTOM), .custom = &DROPS_CUSTOM,
     .help = "Each is a bump at `position` [x, y] (the middle), of `radius` (5 spacings) and `height` (its "
             "radius). "
             "It falls at its `time`, or else before the first step."},
    {PARAM(WaterJob, rain, NUMBER), .range = {0, 1e30}, .fallback = "0",
     .help = "Drops in each unit of time, at random places."},
    {PARAM(WaterJob, seed, INTEGER), .range = {0, 0x1p53}, .fallback = "0", .help = "Picks those places."},
    {PARAM(WaterJob, time, NUMBER), .range = {0, 1e30}, .fallback = "0",
     .help = "Of the state that is given."},
    STEPPING_PARAMS(
        "The time of one step: at most spacing / (speed x sqrt 2), and by default spacing / (2 speed)."),
    {0},
};

static const Field FIELDS[] = {
    {"heights", DTYPE_FLOAT32, "...,H,W", .help = "Of the surface."},
    {"velocities", DTYPE_FLOAT32, "...,H,W", .help = "How fast each rises."},
    {"time", DTYPE_FLOAT64, NUMBER_OR_SERIES, .help = "Only rain and timed drops depend on it."},
    {0},
};

static DeviceArray cells(const WaterJob *self, DeviceF32 values) {
    return DEVICE_ARRAY(values.at, DTYPE_FLOAT32, self->water.grid.rows, self->water.grid.columns);
}

static DVec3 far_corner(const WaterJob *self) {
    return dvec3((self->water.grid.columns - 1) * self->spacing, (self->water.grid.rows - 1) * self->spacing,
                 0);
}

static Drop completed_drop(const WaterJob *self, Drop drop) {
    if (isnan(drop.position[0])) {
        drop.position[0] = far_corner(self).x / 2;
        drop.position[1] = far_corner(self).y / 2;
    }
    drop.radius = isnan(drop.radius) ? DROP_RADIUS * self->spacing : drop.radius;
    drop.height = isnan(drop.height) ? drop.radius : drop.height;
    drop.time = isnan(drop.time) ? -1 : drop.time;
    return drop;
}

// ---- The loop's calls.

static void take_cells(Pace *pace, Stream *stream, DeviceArray target, const DeviceArray *given) {
    if (given->given) {
        pace_copy(pace, stream, target.values, given->values, array_bytes(&target.host));
    } else {
        pace_fill(pace, stream, target.values, 0, array_bytes(&target.host));
    }
}

static bool start(Job *job, Stream *stream, Error *error) {
    WaterJob *self = job->state;
    Water *water = &self->water;
    Pace *pace = &self->simulation.pace;
    const int preset = self->simulation.preset;
    const bool walled = self->obstacles.given || preset == START_SLITS, fresh = !self->heights.given;
    if (pace_once(pace)) {
        water_allocate(water, stream, &self->simulation.arena, walled);
    }
    take_cells(pace, stream, cells(self, water->grid.heights), &self->heights);
    take_cells(pace, stream, cells(self, water->grid.velocities), &self->velocities);
    if (walled) {
        water_set_obstacles(water, stream, pace, (DeviceF32){self->obstacles.values},
                            fresh && preset == START_SLITS);
    }
    if (fresh && preset == START_DROP) {
        const Drop drop =
            completed_drop(self, (Drop){{NAN, NAN}, 7 * self->spacing, -24 * self->spacing, NAN});
        water_add_drop(water, stream, pace, &drop);
    }
    const Drop *drops = self->drops.items;
    for (self->next_drop = 0; self->next_drop < self->drops.count && drops[self->next_drop].time < self->time;
         self->next_drop++) {
        if (drops[self->next_drop].time < 0) {
            water_add_drop(water, stream, pace, &drops[self->next_drop]);
        }
    }
    self->now = self->time;
    return stream_ok(stream, error);
}

static Drop raindrop(const WaterJob *self, uint64_t number) {
    const uint64_t chance = random_bits((uint64_t)self->seed, number);
    const double radius = (0.8 + 0.4 * draw_chance(chance, 2)) * DROP_RADIUS * self->spacing;
    return (Drop){.position = {draw_chance(chance, 0) * far_corner(self).x,
                               draw_chance(chance, 1) * far_corner(self).y},
                  .radius = radius,
                  .height = -2 * radius};
}

// A drop falls at the start of the step in which its time lies.
static bool advance(Job *job, Stream *stream, Error *error) {
    WaterJob *self = job->state;
    Simulation *simulation = &self->simulation;
    Pace *pace = &simulation->pace;
    const Drop *drops = self->drops.items;
    const double end = self->now + simulation->dt;
    uint32_t next = self->next_drop;
    for (; next < self->drops.count && drops[next].time < end; next++) {
        water_add_drop(&self->water, stream, pace, &drops[next]);
    }
    for (uint64_t number = (uint64_t)ceil(self->now * self->rain); (double)number < end * self->rain;
         number++) {
        const Drop drop = raindrop(self, number);
        water_add_mirrored_drop(&self->water, stream, pace, &drop);
    }
    water_advance(&self->water, stream, pace, simulation->dt, simulation->watch);
    if (pace_once(pace)) {
        self->next_drop = next;
        self->now = end;
    }
    return stream_ok(stream, error);
}

static bool give(Job *job, Stream *stream, Error *error) {
    const WaterJob *self = job->state;
    simulation_give(job, stream, "heights", cells(self, self->water.grid.heights));
    simulation_give(job, stream, "velocities", cells(self, self->water.grid.velocities));
    simulation_give_number(job, stream, "time", self->now);
    return stream_ok(stream, error);
}

static bool make_mesh(Job *job, Stream *stream, Frame *frame, Error *error) {
    WaterJob *self = job->state;
    water_make_mesh(&self->water, stream, &self->simulation.pace, &frame->arena, 0, &frame->asset.mesh,
                    &frame->mesh);
    return stream_ok(stream, error);
}

// Of a sample of the first frame's heights.
static DBox bounds(Job *job, Stream *stream) {
    const WaterJob *self = job->state;
    const DeviceArray triples =
        DEVICE_ARRAY(self->water.grid.heights.at, DTYPE_FLOAT32, water_cell_count(&self->water) / 3, 3);
    const DBox sample = points_spread(stream, &triples, 0);
    const DVec3 corner = far_corner(self);
    return (DBox){{0, 0, min_f64(min_f64(sample.min.x, sample.min.y), sample.min.z)},
                  {corner.x, corner.y, max_f64(max_f64(sample.max.x, sample.max.y), sample.max.z)}};
}

static bool draw(Job *job, Stream *stream, Frame *frame, Error *error) {
    WaterJob *self = job->state;
    if (self->water.grid.sides.at) {
        water_make_mesh(&self->water, stream, &self->simulation.pace, &frame->arena,
                        WALL_HEIGHT * self->spacing, &frame->scenery_asset.mesh, &frame->scenery);
    }
    return make_mesh(job, stream, frame, error);
}

static const SimulationKind WATER_SIMULATION = {start, advance, give, make_mesh, bounds, draw};

// ---- Decoding.

static bool choose_size(WaterJob *self, Error *error) {
    const DeviceArray *const arrays[] = {&self->heights, &self->velocities, &self->obstacles};
    const char *const names[] = {"heights", "velocities", "obstacles"}, *source = "resolution";
    double rows = self->resolution[0], columns = self->resolution[1];
    for (size_t index = 0; index < COUNT_OF(arrays); index++) {
        const size_t *shape = arrays[index]->shape;
        if (arrays[index]->given && isnan(rows)) {
            rows = (double)shape[0], columns = (double)shape[1], source = names[index];
        } else if (arrays[index]->given && ((double)shape[0] != rows || (double)shape[1] != columns)) {
            return FAIL(error, ERROR_INVALID, "%s is %zu x %zu, but %s is %.15g x %.15g", names[index],
                        shape[0], shape[1], source, rows, columns);
        }
    }
    if (isnan(rows) && self->simulation.preset < 0) {
        return FAIL(error, ERROR_INVALID, "give heights, a resolution or a preset");
    }
    if (isnan(rows)) {
        rows = columns = 256;
    }
    if (rows != floor(rows) || columns != floor(columns) || rows * columns < 1 ||
        rows * columns > MOST_CELLS) {
        return FAIL(error, ERROR_INVALID, "%s is %.15g x %.15g; the grid must have from 1 to %d whole cells",
                    source, rows, columns, MOST_CELLS);
    }
    self->water = (Water){.grid = {.rows = (uint32_t)rows, .columns = (uint32_t)columns},
                          .spacing = self->spacing,
                          .speed = self->speed,
                          .damping = self->damping};
    return true;
}

// Ties go by the drops' other numbers, so that the order does not depend on qsort.
static int compare_drops(const void *first, const void *second) {
    const Drop *a = first, *b = second;
    const double differences[] = {a->time - b->time, a->position[0] - b->position[0],
                                  a->position[1] - b->position[1], a->radius - b->radius,
                                  a->height - b->height};
    for (size_t index = 0; index < COUNT_OF(differences); index++) {
        if (differences[index] != 0) {
            return differences[index] < 0 ? -1 : 1;
        }
    }
    return 0;
}

static bool plan_drops(Job *job, WaterJob *self, Error *error) {
    Drop *drops = self->drops.items;
    for (uint32_t index = 0; index < self->drops.count; index++) {
        drops[index] = completed_drop(self, drops[index]);
    }
    if (self->drops.count > 0) {
        qsort(drops, self->drops.count, sizeof *drops, compare_drops);
    }
    if (self->rain * self->simulation.dt > MOST_RAIN_IN_A_STEP) {
        return FAIL(error, ERROR_INVALID, "rain gives %.15g drops in a step; at most %d are taken",
                    self->rain * self->simulation.dt, MOST_RAIN_IN_A_STEP);
    }
    return simulation_check_clock(job, self->time, self->rain, error);
}

static bool plan_mesh(Job *job, const WaterJob *self, Error *error) {
    const WaterGrid *grid = &self->water.grid;
    if (grid->rows < 2 || grid->columns < 2) {
        return FAIL(error, ERROR_INVALID, "a mesh or a picture needs at least 2 x 2 cells, not %u x %u",
                    grid->rows, grid->columns);
    }
    job->device_estimate += water_cell_count(&self->water) *
                            (self->simulation.drawn ? DRAWN_BYTES_PER_CELL : 2 * SURFACE_BYTES_PER_CELL);
    return made_mesh_check_size(job, sheet_triangle_count(grid->rows, grid->columns), error);
}

static bool decode(Job *job, Error *error) {
    WaterJob *self = job->state;
    Simulation *simulation = &self->simulation;
    simulation->dt = isnan(simulation->dt) ? self->spacing / (2 * self->speed) : simulation->dt;
    simulation_default_steps(job, 4, 200);
    if (!choose_size(self, error) || !simulation_plan(job, &WATER_SIMULATION, error) ||
        !simulation_check_dt(job, water_step_limit(&self->water), "spacing / (speed x sqrt 2)", error) ||
        !plan_drops(job, self, error) ||
        ((simulation->drawn || simulation_gives_mesh(job)) && !plan_mesh(job, self, error))) {
        return false;
    }
    job->device_estimate += water_cell_count(&self->water) * WATER_BYTES_PER_CELL;
    const Array layout = cells(self, (DeviceF32){NULL}).host;
    return simulation_declare(job, "heights", layout, error) &&
           simulation_declare(job, "velocities", layout, error) &&
           simulation_declare(job, "time", (Array){.dtype = DTYPE_FLOAT64}, error);
}

static const JobKind WATER = {
    .route = "simulate/water",
    .summary = "Move waves on a grid of water",
    .description =
        "Solves the wave equation to second order. Edges and obstacles reflect. Gives the new state, or its "
        "surface as a mesh or a picture.",
    .state_size = sizeof(WaterJob),
    .params = PARAMS,
    .body = "heights",
    .instead_of_body = "preset",
    .fields = FIELDS,
    .makes_mesh = true,
    .presets = PRESETS,
    .defaults = "{\"material\": {\"color\": [0.01, 0.13, 0.22], \"roughness\": 0.08, \"ior\": 1.33}}",
    .decode = decode,
    SIMULATION_JOB,
};
REGISTER_JOB_KIND(WATER);
