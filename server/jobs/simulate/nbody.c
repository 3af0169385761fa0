// POST /v1/simulate/nbody: bodies that all attract each other.
#include "kernels/simulate/nbody/nbody.h"
#include "kernels/geometry/cloud.h"
#include "kernels/simulate/glow.h"
#include "kernels/simulate/spread.h"
#include "server/jobs/simulate/simulation.h"

enum { MOST_BODIES = 1 << 24, DEFAULT_BODIES = 8192 };
enum { PRECISION_FLOAT32, PRECISION_FLOAT64 };

typedef struct NbodyJob {
    Simulation simulation;
    DeviceArray positions, velocities, masses;
    double gravity, softening;
    int precision;
    int64_t count, seed;

    Nbody nbody;
    DeviceMesh cloud; // of the frame that is being drawn
    DeviceU64 light;
} NbodyJob;

// By BodyStart.
static const char *const START_NAMES[] = {"plummer", "galaxies", "figure_eight", NULL};
static const char *const PRESETS[] = {
    "{\"precision\": \"float32\", \"softening\": 0.02, \"dt\": 0.01, \"steps\": 4}",
    "{\"precision\": \"float32\", \"softening\": 0.1, \"dt\": 0.025, \"steps\": 3,"
    " \"camera\": {\"elevation\": 55}}",
    "{\"precision\": \"float64\", \"dt\": 0.005271594983333, \"steps\": 10,"
    " \"camera\": {\"azimuth\": 0, \"elevation\": 90}}",
};
// How far their pictures reach from the origin.
static const DVec3 PRESET_REACHES[] = {{1.5, 1.5, 1.5}, {2.2, 2.2, 0}, {1.1, 0.35, 0}};

static const Param PARAMS[] = {
    PRESET_PARAM(START_NAMES),
    {PARAM(NbodyJob, positions, DEVICE_ARRAY), .shape = "N,3", .help = "Of up to 16,777,216 bodies."},
    {PARAM(NbodyJob, velocities, DEVICE_ARRAY), .shape = "N,3", .help = "By default they start at rest."},
    {PARAM(NbodyJob, masses, DEVICE_ARRAY), .shape = "N", .range = {0, 1e300},
     .help = "Needed with `positions`. A body of mass 0 only follows the others."},
    {PARAM(NbodyJob, gravity, NUMBER), .fallback = "1", .help = "The constant G."},
    {PARAM(NbodyJob, softening, NUMBER), .range = {0, 1e150}, .fallback = "0",
     .help = "A length whose square is added to that of every distance, which tames close encounters."},
    STEPPING_PARAMS("The time of one step. Needed unless a preset gives it."),
    {PARAM(NbodyJob, precision, CHOICE), .choices = (const char *const[]){"float32", "float64", NULL},
     .help = "Of the sums and of the state. By default float64, unless all three arrays are float32."},
    {PARAM(NbodyJob, count, INTEGER), .range = {4, MOST_BODIES},
     .help = "The bodies of the presets plummer and galaxies. By default 8,192."},
    {PARAM(NbodyJob, seed, INTEGER), .range = {0, 0x1p53}, .fallback = "0",
     .help = "Picks those presets' bodies."},
    IGNORED_PARAM("energy"),
    {0},
};

static const Field FIELDS[] = {
    {"positions", DTYPE_FLOAT32, "...,N,3", .help = "Float64 if that is the precision, as are the next two."},
    {"velocities", DTYPE_FLOAT32, "...,N,3", .help = "At the same time as the positions."},
    {"masses", DTYPE_FLOAT32, "...,N", .help = "As they were."},
    {"energy", DTYPE_FLOAT64, NUMBER_OR_SERIES,
     .help = "Kinetic and potential, with the softening. Finding it costs as much as a step."},
    {0},
};

static DType state_type(const NbodyJob *self) {
    return self->nbody.state.wide ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
}

static DeviceArray vectors(const NbodyJob *self, DeviceU8 values) {
    return DEVICE_ARRAY(values.at, state_type(self), self->nbody.state.count, 3);
}

static DeviceArray masses(const NbodyJob *self) {
    return DEVICE_ARRAY(self->nbody.state.masses.at, state_type(self), self->nbody.state.count);
}

// ---- The loop's calls.

static bool start(Job *job, Stream *stream, Error *error) {
    NbodyJob *self = job->state;
    Simulation *simulation = &self->simulation;
    Pace *pace = &simulation->pace;
    const BodyState *state = &self->nbody.state;
    if (pace_once(pace)) {
        nbody_allocate(&self->nbody, stream, &simulation->arena);
    }
    if (!self->positions.given) {
        nbody_start(&self->nbody, stream, pace, (BodyStart)simulation->preset, (uint64_t)self->seed);
        return stream_ok(stream, error);
    }
    const size_t bytes = array_bytes(&self->positions.host);
    pace_copy(pace, stream, state->positions.at, self->positions.values, bytes);
    pace_copy(pace, stream, state->masses.at, self->masses.values, bytes / 3);
    if (self->velocities.given) {
        pace_copy(pace, stream, state->velocities.at, self->velocities.values, bytes);
    } else {
        pace_fill(pace, stream, state->velocities.at, 0, bytes);
    }
    return stream_ok(stream, error);
}

static bool advance(Job *job, Stream *stream, Error *error) {
    NbodyJob *self = job->state;
    Simulation *simulation = &self->simulation;
    nbody_step(&self->nbody, stream, &simulation->pace, simulation->dt, simulation->watch);
    return stream_ok(stream, error);
}

static bool give(Job *job, Stream *stream, Error *error) {
    NbodyJob *self = job->state;
    const Nbody *nbody = &self->nbody;
    if (simulation_wants(job, "energy")) {
        nbody_measure(nbody, stream, &self->simulation.pace);
        simulation_give_sum(job, stream, "energy", nbody->energies, nbody->state.count);
    }
    simulation_give(job, stream, "positions", vectors(self, nbody->state.positions));
    simulation_give(job, stream, "velocities", vectors(self, nbody->state.velocities));
    simulation_give(job, stream, "masses", masses(self));
    return stream_ok(stream, error);
}

// The few bodies that a cluster throws out are not followed.
static DBox bounds(Job *job, Stream *stream) {
    const NbodyJob *self = job->state;
    if (self->simulation.preset >= 0) {
        const DVec3 reach = PRESET_REACHES[self->simulation.preset];
        return (DBox){dvec3_scale(reach, -1), reach};
    }
    const DeviceArray positions = vectors(self, self->nbody.state.positions);
    return points_spread(stream, &positions, 0.03);
}

static bool draw(Job *job, Stream *stream, Frame *frame, Error *error) {
    NbodyJob *self = job->state;
    const RenderSpec *spec = frame->spec;
    const uint32_t count = self->nbody.state.count;
    if (pace_once(&self->simulation.pace)) {
        const DeviceArray positions = vectors(self, self->nbody.state.positions);
        self->cloud = (DeviceMesh){.host = &frame->asset.mesh};
        if (count > 0) {
            cloud_read_arrays(stream, &frame->arena, &positions, &frame->params.colors, &frame->asset.mesh,
                              &self->cloud);
        }
        ARENA_NEW(stream, &frame->arena, self->light, 3 * (size_t)spec->width * spec->height);
        ARENA_NEW(stream, &frame->arena, frame->pixels, (size_t)spec->width * spec->height);
    }
    Glow glow = {.cloud = &self->cloud,
                 .first_blue = self->simulation.preset == START_GALAXIES ? count / 2 : 0,
                 .camera = frame->camera,
                 .radius = frame->params.radius,
                 .width = spec->width,
                 .height = spec->height,
                 .display = spec->style.display,
                 .light = self->light,
                 .pixels = frame->pixels};
    glow.display.tone = frame->params.tone == TONE_NONE ? TONE_NONE : TONE_NEUTRAL;
    glow_draw(&glow, stream, &self->simulation.pace);
    return stream_ok(stream, error);
}

static const SimulationKind NBODY_SIMULATION = {start, advance, give, .bounds = bounds, .draw = draw};

// ---- Decoding.

static bool check_rows(const DeviceArray *array, const char *name, size_t count, Error *error) {
    return !array->given || array->shape[0] == count ||
           FAIL(error, ERROR_INVALID, "%s has %zu rows; it needs one for each of the %zu bodies", name,
                array->shape[0], count);
}

static bool count_bodies(NbodyJob *self, Error *error) {
    const int preset = self->simulation.preset;
    size_t count = self->positions.shape[0];
    if (!self->positions.given) {
        if (preset < 0 || self->velocities.given || self->masses.given) {
            return FAIL(error, ERROR_INVALID, "give positions and masses%s",
                        preset < 0 ? ", or a preset" : " together");
        }
        count = preset == START_FIGURE_EIGHT    ? 3
                : self->count == ABSENT_INTEGER ? DEFAULT_BODIES
                                                : (size_t)self->count;
    } else if (!self->masses.given) {
        return FAIL(error, ERROR_INVALID, "masses is required with positions");
    }
    if (self->count != ABSENT_INTEGER && (size_t)self->count != count) {
        return FAIL(error, ERROR_INVALID,
                    "count is for the presets plummer and galaxies; here there are %zu bodies", count);
    }
    if (count > MOST_BODIES) {
        return FAIL(error, ERROR_TOO_LARGE, "positions has %zu rows; the limit is %d", count, MOST_BODIES);
    }
    self->nbody.state.count = (uint32_t)count;
    return check_rows(&self->velocities, "velocities", count, error) &&
           check_rows(&self->masses, "masses", count, error) &&
           check_rows(&self->simulation.picture.colors, "colors", count, error);
}

static bool choose_precision(NbodyJob *self, Pool *pool, Error *error) {
    DeviceArray *const arrays[] = {&self->positions, &self->velocities, &self->masses};
    self->nbody.state.wide = self->precision == PRECISION_FLOAT64;
    for (size_t index = 0; index < COUNT_OF(arrays) && self->precision < 0; index++) {
        self->nbody.state.wide |= arrays[index]->given && arrays[index]->dtype == DTYPE_FLOAT64;
    }
    for (size_t index = 0; index < COUNT_OF(arrays); index++) {
        DeviceArray *array = arrays[index];
        if (array->given && (!device_array_convert(array, state_type(self), pool, error) ||
                             (array->host.data && !array_check_finite(&array->host, error)))) {
            return FAIL_WITHIN(error, "%s as %s", FIELDS[index].name, dtype_name(state_type(self)));
        }
    }
    return true;
}

static bool decode(Job *job, Error *error) {
    NbodyJob *self = job->state;
    Simulation *simulation = &self->simulation;
    self->nbody.gravity = self->gravity;
    self->nbody.softening = self->softening;
    simulation->wanders = simulation->preset < 0 && !camera_is_fixed(&simulation->picture.camera);
    if (!count_bodies(self, error) || !choose_precision(self, job->pool, error) ||
        !simulation_plan(job, &NBODY_SIMULATION, error)) {
        return false;
    }
    job->device_estimate += nbody_estimate(&self->nbody);
    if (simulation->drawn) {
        job->device_estimate +=
            (size_t)(simulation->picture.width * simulation->picture.height) * GLOW_BYTES_PER_PIXEL +
            self->nbody.state.count * (sizeof(Vec3) + sizeof(Color));
        return camerawork_check_painted(&simulation->camerawork, "glowing points", error);
    }
    const Array rows = vectors(self, (DeviceU8){NULL}).host;
    return simulation_declare(job, "positions", rows, error) &&
           simulation_declare(job, "velocities", rows, error) &&
           simulation_declare(job, "masses", masses(self).host, error) &&
           simulation_declare(job, "energy", (Array){.dtype = DTYPE_FLOAT64}, error);
}

static const JobKind NBODY = {
    .route = "simulate/nbody",
    .summary = "Move bodies that all attract each other",
    .description =
        "Sums all pairs, and takes leapfrog steps, which are symplectic and of second order. Gives the new "
        "state, or draws the bodies as glowing points.",
    .state_size = sizeof(NbodyJob),
    .params = PARAMS,
    .fields = FIELDS,
    .presets = PRESETS,
    .defaults = "{\"background\": \"000000\"}",
    .decode = decode,
    SIMULATION_JOB,
};
REGISTER_JOB_KIND(NBODY);
