// POST /v1/simulate/ocean: a tile of wind-driven sea at any time.
#include "kernels/simulate/ocean/ocean.h"

#include "server/jobs/made_mesh.h"
#include "server/jobs/simulate/number_list.h"
#include "server/jobs/simulate/simulation.h"

enum { LONGEST_SIDE = 16384 };
enum {
    SURFACE_BYTES_PER_CELL = sizeof(Vec3) + sizeof(Color) + 2 * sizeof(Triangle),
    DRAWN_BYTES_PER_CELL = 400
};

static const double LEAST_WIND = 0.01, MOST_WIND = 1000, LATEST_TIME = 1e9;

typedef struct OceanJob {
    Simulation simulation;
    double size[2], resolution[2];
    NumberList wind;
    SpectrumKind spectrum;
    double fetch, significant_height, depth, choppiness, foam_threshold, period, time;
    int64_t seed;

    Ocean ocean;
} OceanJob;

static const char *const PRESET_NAMES[] = {"breeze", "storm", NULL};
static const char *const PRESETS[] = {
    "{\"size\": 40, \"wind\": [5, -2], \"spectrum\": \"jonswap\", \"fetch\": 20000}",
    "{\"size\": 160, \"wind\": [18, -8], \"spectrum\": \"jonswap\", \"fetch\": 50000, "
    "\"significant_height\": 5, \"choppiness\": 1.2}",
};

static const Param PARAMS[] = {
    PRESET_PARAM(PRESET_NAMES),
    {PARAM(OceanJob, size, NUMBERS), .spread = true, .range = {1e-3, 1e7}, .fallback = "200",
     .help = "Of the tile in metres, along x and y; or one for both."},
    {PARAM(OceanJob, resolution, NUMBERS), .spread = true, .range = {3, LONGEST_SIDE}, .fallback = "256",
     .help = "Rows and columns, or one for both. Each is a product of 2s, 3s and 5s."},
    {PARAM(OceanJob, wind, CUSTOM), .custom = &NUMBER_LIST_CUSTOM, .fallback = "[10, 0]",
     .help = "Its velocity [x, y] in metres a second, 10 m above the sea. A z is ignored."},
    {PARAM(OceanJob, spectrum, CHOICE), .choices = (const char *const[]){"phillips", "jonswap", NULL},
     .fallback = "\"phillips\"", .help = "A fully developed sea, or one that has grown over `fetch`."},
    {PARAM(OceanJob, fetch, NUMBER), .range = {1, 1e9}, .fallback = "100000",
     .help = "For jonswap: how many metres the wind has blown over the water."},
    {PARAM(OceanJob, significant_height, NUMBER), .range = {0, 1e4},
     .help = "Scales the waves so that this is 4 standard deviations of the heights. By default the wind "
             "decides."},
    {PARAM(OceanJob, depth, NUMBER), .range = {1e-3, 1e30}, .help = "Of the water. By default it is deep."},
    {PARAM(OceanJob, choppiness, NUMBER), .range = {0, 100}, .fallback = "1",
     .help = "Scales the displacement towards the crests, which sharpens them."},
    {PARAM(OceanJob, foam_threshold, NUMBER), .range = {-100, 100}, .fallback = "0.7",
     .help = "Foam begins where the displacement squeezes the surface to this share of its area."},
    {PARAM(OceanJob, period, NUMBER), .range = {1e-3, 1e9},
     .help = "Rounds the waves' frequencies so that the sea repeats after this many seconds."},
    {PARAM(OceanJob, seed, INTEGER), .range = {0, 0x1p53}, .fallback = "0", .help = "Picks the waves."},
    {PARAM(OceanJob, time, NUMBER), .range = {-1e9, 1e9}, .fallback = "0",
     .help = "In seconds. Without `steps` and `frames` it is the time of the answer."},
    STEPPING_PARAMS("The time of one step, in seconds. By default 1 / 24."),
    IGNORED_PARAM("heights"),
    IGNORED_PARAM("displacement"),
    IGNORED_PARAM("normal"),
    IGNORED_PARAM("foam"),
    {0},
};

static const Field FIELDS[] = {
    {"heights", DTYPE_FLOAT32, "...,H,W",
     .help = "Cell [row, col] rests at (col / cols, 1 - row / rows) x size."},
    {"displacement", DTYPE_FLOAT32, "...,H,W,2", .help = "How far each has moved along x and y."},
    {"normal", DTYPE_FLOAT32, "...,H,W,3", .help = "Of the displaced surface."},
    {"foam", DTYPE_FLOAT32, "...,H,W", .help = "From 0 to 1."},
    {"time", DTYPE_FLOAT64, NUMBER_OR_SERIES, .help = "In seconds."},
    {0},
};
enum { GRID_COLUMNS = 4 };

static DeviceArray column(const OceanJob *self, int field) {
    const SeaMoving *state = &self->ocean.state;
    const size_t rows = state->sea.rows, columns = state->sea.columns;
    const DeviceArray arrays[GRID_COLUMNS] = {
        DEVICE_ARRAY(state->heights.at, DTYPE_FLOAT32, rows, columns),
        DEVICE_ARRAY(state->displacements.at, DTYPE_FLOAT32, rows, columns, 2),
        DEVICE_ARRAY(state->normals.at, DTYPE_FLOAT32, rows, columns, 3),
        DEVICE_ARRAY(state->foam.at, DTYPE_FLOAT32, rows, columns),
    };
    return arrays[field];
}

static double now(const OceanJob *self) {
    return self->time + (double)self->simulation.step * self->simulation.dt;
}

// ---- The loop's calls.

static bool start(Job *job, Stream *stream, Error *error) {
    OceanJob *self = job->state;
    Simulation *simulation = &self->simulation;
    ocean_start(&self->ocean, stream, &simulation->pace, &simulation->arena);
    return stream_ok(stream, error) &&
           (simulation->pace.paused || self->ocean.variance > 0 || self->ocean.significant_height == 0 ||
            FAIL(error, ERROR_INVALID,
                 "significant_height: this wind raises no waves as long as two cells; give more wind or a "
                 "finer grid"));
}

static bool give(Job *job, Stream *stream, Error *error) {
    OceanJob *self = job->state;
    ocean_move_to(&self->ocean, stream, &self->simulation.pace, now(self));
    for (int field = 0; field < GRID_COLUMNS; field++) {
        simulation_give(job, stream, FIELDS[field].name, column(self, field));
    }
    simulation_give_number(job, stream, "time", now(self));
    return stream_ok(stream, error);
}

static bool make_mesh(Job *job, Stream *stream, Frame *frame, Error *error) {
    OceanJob *self = job->state;
    ocean_make_mesh(&self->ocean, stream, &self->simulation.pace, &frame->arena, &frame->asset.mesh,
                    &frame->mesh);
    return stream_ok(stream, error);
}

static DBox bounds(Job *job, Stream *stream) {
    (void)stream;
    const OceanJob *self = job->state;
    const double height = self->ocean.significant_height;
    return (DBox){{0, 0, -height}, {self->size[0], self->size[1], height}};
}

static bool draw(Job *job, Stream *stream, Frame *frame, Error *error) {
    OceanJob *self = job->state;
    ocean_move_to(&self->ocean, stream, &self->simulation.pace, now(self));
    return make_mesh(job, stream, frame, error);
}

static const SimulationKind OCEAN_SIMULATION = {start, NULL, give, make_mesh, bounds, draw};

// ---- Decoding.

static bool check_sea(const OceanJob *self, Error *error) {
    const double *wind = self->wind.values, speed = sqrt(wind[0] * wind[0] + wind[1] * wind[1]);
    if (self->wind.count < 2 || self->wind.count > 3) {
        return FAIL(error, ERROR_INVALID, "wind must be a velocity, [x, y]");
    }
    if (speed < LEAST_WIND || speed > MOST_WIND) {
        return FAIL(error, ERROR_INVALID, "wind has a speed of %.15g; it must be from %g to %g", speed,
                    LEAST_WIND, MOST_WIND);
    }
    for (int axis = 0; axis < 2; axis++) {
        if (self->resolution[axis] != floor(self->resolution[axis])) {
            return FAIL(error, ERROR_INVALID, "resolution must be whole, not %.15g", self->resolution[axis]);
        }
        if (!fft_check_length((uint32_t)self->resolution[axis], error)) {
            return FAIL_WITHIN(error, "resolution");
        }
    }
    return true;
}

static bool plan_mesh(Job *job, const OceanJob *self, Error *error) {
    const Sea *sea = &self->ocean.state.sea;
    job->device_estimate +=
        sea_cell_count(sea) * (self->simulation.drawn ? DRAWN_BYTES_PER_CELL : 2 * SURFACE_BYTES_PER_CELL);
    return made_mesh_check_size(job, sheet_triangle_count(sea->rows + 1, sea->columns + 1), error);
}

static bool decode(Job *job, Error *error) {
    OceanJob *self = job->state;
    Simulation *simulation = &self->simulation;
    simulation->dt = isnan(simulation->dt) ? 1.0 / 24 : simulation->dt;
    if (simulation->steps == ABSENT_INTEGER && simulation->frames == ABSENT_INTEGER) {
        simulation->steps = 0;
    }
    if (!check_sea(self, error) || !simulation_plan(job, &OCEAN_SIMULATION, error)) {
        return false;
    }
    if (self->time + simulation_duration(job) > LATEST_TIME) {
        return FAIL(error, ERROR_INVALID,
                    "time would reach %.15g; the waves' phases are exact only up to %.15g",
                    self->time + simulation_duration(job), LATEST_TIME);
    }
    self->ocean =
        (Ocean){.state = {.sea = {(uint32_t)self->resolution[0], (uint32_t)self->resolution[1], self->size[0],
                                  .size_y = self->size[1]},
                          .choppiness = (float)self->choppiness,
                          .foam_threshold = (float)self->foam_threshold},
                .spectrum = ocean_spectrum(self->spectrum, self->wind.values[0], self->wind.values[1],
                                           self->fetch, isnan(self->depth) ? INFINITY : self->depth),
                .seed = (uint64_t)self->seed,
                .period = isnan(self->period) ? 0 : self->period,
                .significant_height = self->significant_height};
    job->device_estimate += ocean_plan(&self->ocean);
    bool ok = !(simulation->drawn || simulation_gives_mesh(job)) || plan_mesh(job, self, error);
    for (int field = 0; ok && field < GRID_COLUMNS; field++) {
        ok = simulation_declare(job, FIELDS[field].name, column(self, field).host, error);
    }
    return ok && simulation_declare(job, "time", (Array){.dtype = DTYPE_FLOAT64}, error);
}

static const JobKind OCEAN = {
    .route = "simulate/ocean",
    .summary = "Make a tile of wind-driven sea",
    .description = "Sums waves that are drawn from a spectrum, at any time. Gives grids, a mesh that tiles, "
                   "or a picture.",
    .state_size = sizeof(OceanJob),
    .params = PARAMS,
    .fields = FIELDS,
    .makes_mesh = true,
    .presets = PRESETS,
    .defaults = "{\"material\": {\"roughness\": 0.15, \"ior\": 1.33}, \"camera\": {\"elevation\": 28}}",
    .decode = decode,
    SIMULATION_JOB,
};
REGISTER_JOB_KIND(OCEAN);
