// POST /v1/simulate/particles: particles from emitters, under gravity, drag and turbulence, among any
// geometry.
#include "kernels/simulate/particles/particles.h"
#include "kernels/simulate/smoke.h"
#include "kernels/simulate/spread.h"
#include "server/jobs/simulate/simulation.h"
#include "server/jobs/top_level.h"

enum { MOST_PARTICLES = 1 << 26, MOST_EMITTERS = 1024, WALKS_PER_SLICE_ITEM = 4 };

enum { LOOK_SPHERES, LOOK_SMOKE };

static const Color SPHERE_COLOR = {90, 160, 230, 255};

typedef struct ParticlesJob {
    Simulation simulation;
    ObjectList emitters;
    DeviceArray positions, velocities, ages, lifetimes;
    DVec3 gravity;
    double time, drag, turbulence, turbulence_scale, restitution;
    int64_t seed;
    int look;
    double cross_section;

    Particles particles;
    uint32_t most_alive;
    bool has_walls;
    Smoke smoke; // of the frame that is being drawn
} ParticlesJob;

static const char *const START_NAMES[] = {"fountain", "smoke", NULL};
static const char *const PRESETS[] = {
    "{\"emitters\": [{\"velocity\": [0, 0, 6], \"spread\": 1.1, \"size\": 0.03, \"rate\": 4000, "
    "\"lifetime\": 1.15}],"
    " \"drag\": 0.1, \"dt\": 0.02}",
    "{\"emitters\": [{\"velocity\": [0, 0, 0.9], \"spread\": 0.8, \"size\": 0.16, \"rate\": 15000, "
    "\"lifetime\": 4}],"
    " \"gravity\": [0, 0, 1.7], \"drag\": 3, \"turbulence\": 1.5, \"turbulence_scale\": 1.0, \"dt\": 0.02,"
    " \"look\": \"smoke\", \"background\": \"1c2028\", \"camera\": {\"elevation\": 8}}",
};

#define LENGTHS .range = {-1e24, 1e24}

static const Param EMITTER_PARAMS[] = {
    {PARAM(Emitter, position, VECTOR), LENGTHS, .fallback = "[0, 0, 0]"},
    {PARAM(Emitter, velocity, VECTOR), LENGTHS, .fallback = "[0, 0, 0]"},
    {PARAM(Emitter, spread, NUMBER), .range = {0, 1e24}, .fallback = "0"},
    {PARAM(Emitter, size, NUMBER), .range = {0, 1e24}, .fallback = "0"},
    {PARAM(Emitter, rate, NUMBER), .range = {0, 1e24}, .required = true},
    {PARAM(Emitter, lifetime, NUMBER), .positive = true},
    {0},
};

static bool read_emitters(const ParamReader *reader, json_t *value, const char *path, void *target,
                          Error *error) {
    return object_list_read(reader, EMITTER_PARAMS, sizeof(Emitter), MOST_EMITTERS, value, path, target,
                            error);
}

#define A_VECTOR "{\"type\":\"array\",\"items\":{\"type\":\"number\"},\"minItems\":3,\"maxItems\":3}"
#define A_SIZE "{\"type\":\"number\",\"minimum\":0}"

static const ParamCustom EMITTERS_CUSTOM = {
    read_emitters, "{\"type\":\"array\",\"items\":{\"type\":\"object\",\"additionalProperties\":false,"
                   "\"required\":[\"rate\"],"
                   "\"properties\":{\"position\":" A_VECTOR ",\"velocity\":" A_VECTOR ",\"spread\":" A_SIZE
                   ",\"size\":" A_SIZE ",\"rate\":" A_SIZE ",\"lifetime\":" A_SIZE "}}}"};

#define STATE_ARRAY(member, rows) \
    PARAM(ParticlesJob, member, DEVICE_ARRAY), .shape = (rows), .element = AS_FLOAT64, .any_values = true

static const Param PARAMS[] = {
    PRESET_PARAM(START_NAMES),
    {PARAM(ParticlesJob, emitters, CUSTOM), .custom = &EMITTERS_CUSTOM,
     .help = "Each makes `rate` particles in a unit of time, within `size` of its `position` and within "
             "`spread` of its "
             "`velocity`. They last for its `lifetime`, or for ever."},
    {STATE_ARRAY(positions, "N,3"),
     .help = "Of the particles that there are already. A row of NaN is left out."},
    {STATE_ARRAY(velocities, "N,3"), .help = "By default they start at rest."},
    {STATE_ARRAY(ages, "N"), .help = "By default 0."},
    {STATE_ARRAY(lifetimes, "N"),
     .help = "The ages at which they go. By default the longest of the emitters', or never."},
    {PARAM(ParticlesJob, time, NUMBER), .range = {0, 1e30}, .fallback = "0",
     .help = "Of the state that is given. Emitters and turbulence depend on it."},
    {PARAM(ParticlesJob, gravity, VECTOR), LENGTHS, .fallback = "[0, 0, -9.81]", .help = "An acceleration."},
    {PARAM(ParticlesJob, drag, NUMBER), .range = {0, 1e24}, .fallback = "0",
     .help = "A deceleration of this times the velocity."},
    {PARAM(ParticlesJob, turbulence, NUMBER), .range = {0, 1e24}, .fallback = "0",
     .help = "The root mean square of a swirling acceleration that has no divergence."},
    {PARAM(ParticlesJob, turbulence_scale, NUMBER), .range = {1e-24, 1e24}, .fallback = "1",
     .help = "The wavelength of its largest swirls. The smallest have an eighth of it."},
    {PARAM(ParticlesJob, restitution, NUMBER), .range = {0, 1}, .fallback = "0.5",
     .help =
         "The share of its speed into the geometry with which a particle comes back. There is no friction."},
    {PARAM(ParticlesJob, seed, INTEGER), .range = {0, 0x1p53}, .fallback = "0",
     .help = "Picks the emitters' scatter and the turbulence."},
    {PARAM(ParticlesJob, look, CHOICE), .choices = (const char *const[]){"spheres", "smoke", NULL},
     .fallback = "\"spheres\"",
     .help = "How a picture shows them. Smoke is soft, shadows itself, and fades with age. `radius` sizes "
             "either."},
    {PARAM(ParticlesJob, cross_section, NUMBER), .range = {0, 1e30},
     .help = "The area that a new particle of smoke blocks. By default it makes the plume thick."},
    STEPPING_PARAMS("The time of one step. Needed unless a preset gives it."),
    {0},
};

static const Field FIELDS[] = {
    {"positions", DTYPE_FLOAT64, "...,N,3",
     .help =
         "Of the living, in the order of their making. With `frames`, NaN fills each frame of each column."},
    {"velocities", DTYPE_FLOAT64, "...,N,3", .help = "At the same time."},
    {"ages", DTYPE_FLOAT64, "...,N", .help = "The time since each set off."},
    {"lifetimes", DTYPE_FLOAT64, "...,N",
     .help = "The age at which each goes. It need be sent back only if they differ."},
    {"time", DTYPE_FLOAT64, NUMBER_OR_SERIES, .help = "Of the state."},
    {0},
};

enum { STATE_COLUMNS = 4 };

// In the order of the fields.
static DeviceArray state_column(const ParticleSet *set, int field, size_t rows) {
    return field < 2
               ? DEVICE_ARRAY(field == 0 ? set->positions.at : set->velocities.at, DTYPE_FLOAT64, rows, 3)
               : DEVICE_ARRAY(field == 2 ? set->ages.at : set->lifetimes.at, DTYPE_FLOAT64, rows);
}

// ---- The loop's calls. The particles have been sifted whenever a frame is due.

static double longest_lifetime(const Particles *particles) {
    double longest = particles->emitter_count > 0 ? 0 : INFINITY;
    for (uint32_t index = 0; index < particles->emitter_count; index++) {
        longest = max_f64(longest, particles->emitters[index].lifetime);
    }
    return longest;
}

static bool start(Job *job, Stream *stream, Error *error) {
    ParticlesJob *self = job->state;
    Simulation *simulation = &self->simulation;
    Particles *particles = &self->particles;
    if (job->geometry.instance_count > 0 && !self->has_walls) {
        self->has_walls = true;
        if (!job_top_level(job, stream, &particles->walls.top_level, error)) {
            return false;
        }
    }
    if (pace_once(&simulation->pace)) {
        particles->time = self->time;
        particles_allocate(particles, stream, &simulation->arena);
        if (self->turbulence > 0) {
            particles_set_turbulence(particles, stream, &simulation->arena, self->turbulence,
                                     self->turbulence_scale);
        }
    }
    const ParticleSet given = {
        {self->positions.values}, {self->velocities.values}, {self->ages.values}, {self->lifetimes.values}};
    return particles_start(particles, stream, &simulation->pace, given, (uint32_t)self->positions.shape[0],
                           longest_lifetime(particles), error);
}

static bool advance(Job *job, Stream *stream, Error *error) {
    ParticlesJob *self = job->state;
    Simulation *simulation = &self->simulation;
    if (self->has_walls) {
        self->particles.walls.meter =
            job_walk_meter(job, stream, (uint64_t)WALKS_PER_SLICE_ITEM * stream_slice(stream));
    }
    particles_advance(&self->particles, stream, &simulation->pace, simulation->dt, simulation->watch);
    if ((simulation->step + 1) % (uint64_t)simulation->steps == 0) {
        particles_sift(&self->particles, stream, &simulation->pace);
    }
    return stream_ok(stream, error);
}

static bool declare(Job *job, size_t rows, Error *error) {
    bool ok = simulation_declare(job, "time", (Array){.dtype = DTYPE_FLOAT64}, error);
    for (int field = 0; ok && field < STATE_COLUMNS; field++) {
        ok = simulation_declare(job, FIELDS[field].name, state_column(&(ParticleSet){0}, field, rows).host,
                                error);
    }
    return ok;
}

// Bytes of all ones are NaN.
static bool give(Job *job, Stream *stream, Error *error) {
    ParticlesJob *self = job->state;
    const Particles *particles = &self->particles;
    Pace *pace = &self->simulation.pace;
    const bool padded = self->simulation.frames != ABSENT_INTEGER;
    if (pace_once(pace) && !padded && !declare(job, particles->count, error)) {
        return false;
    }
    const uint32_t rows = padded ? self->most_alive : particles->count;
    for (int field = 0; field < STATE_COLUMNS; field++) {
        const DeviceArray column = state_column(&particles->set, field, rows);
        const size_t row_size = (field < 2 ? 3 : 1) * sizeof(double),
                     living = min_u32(particles->count, rows) * row_size;
        pace_fill(pace, stream, (uint8_t *)column.values + living, UINT8_MAX, rows * row_size - living);
        simulation_give(job, stream, FIELDS[field].name, column);
    }
    simulation_give_number(job, stream, "time", particles->time);
    return stream_ok(stream, error);
}

// Geometry counts as far as it is near the particles, so that a wide floor does not make them tiny.
static DBox bounds(Job *job, Stream *stream) {
    const ParticlesJob *self = job->state;
    const TopLevel *top_level = &self->particles.walls.top_level;
    const DeviceArray positions = state_column(&self->particles.set, 0, self->particles.count);
    const DBox spread = points_spread(stream, &positions, 0.002);
    if (!self->has_walls) {
        return spread;
    }
    DBox walls = {dvec3_add(top_level->origin, vec3_widen(top_level->bounds.min)),
                  dvec3_add(top_level->origin, vec3_widen(top_level->bounds.max))};
    const double size = self->particles.count > 0 ? dvec3_largest(dvec3_sub(spread.max, spread.min)) : 0;
    if (size > 0) {
        const DVec3 margin = dvec3(size / 3, size / 3, size / 3);
        const DVec3 low = dvec3_sub(spread.min, margin), high = dvec3_add(spread.max, margin);
        walls =
            (DBox){dvec3_min(dvec3_max(walls.min, low), high), dvec3_min(dvec3_max(walls.max, low), high)};
    }
    return dbox_union(spread, walls);
}

static void draw_spheres(const ParticlesJob *self, Frame *frame, double size) {
    const double suited = size * 0.04 / sqrt(sqrt(max_u32(self->most_alive, 16)));
    frame->params.points = state_column(&self->particles.set, 0, self->particles.count);
    frame->params.radius =
        isnan(frame->params.radius) ? max_f64(suited, SMALLEST_RADIUS) : frame->params.radius;
    frame->point_color = SPHERE_COLOR;
}

static void draw_smoke(ParticlesJob *self, Stream *stream, Frame *frame, double size) {
    Pace *pace = &self->simulation.pace;
    RenderParams *params = &frame->params;
    if (pace_once(pace)) {
        self->smoke = smoke_allocate(stream, &frame->arena, frame->bounds, params->radius);
    }
    const double suited = 4 * size * size / max_u32(self->most_alive, 1);
    smoke_fill(&self->smoke, stream, pace, self->particles.set, self->particles.count,
               isnan(self->cross_section) ? suited : self->cross_section);
    params->volume = self->smoke.volume;
    if (!params->transfer.given) {
        params->transfer = (TransferChoice){.given = true, .preset = TRANSFER_SMOKE};
    }
}

static bool draw(Job *job, Stream *stream, Frame *frame, Error *error) {
    ParticlesJob *self = job->state;
    const double longest = dvec3_largest(dvec3_sub(frame->bounds.max, frame->bounds.min));
    const double size = longest > 0 ? longest : 1;
    if (self->look == LOOK_SMOKE) {
        draw_smoke(self, stream, frame, size);
    } else {
        draw_spheres(self, frame, size);
    }
    return stream_ok(stream, error);
}

static const SimulationKind PARTICLES_SIMULATION = {start, advance, give, .bounds = bounds, .draw = draw};

// ---- Decoding.

static bool check_state(const ParticlesJob *self, Error *error) {
    const DeviceArray *const arrays[] = {&self->positions, &self->velocities, &self->ages, &self->lifetimes};
    const RenderParams *picture = &self->simulation.picture;
    for (int field = 1; field < STATE_COLUMNS; field++) {
        if (arrays[field]->given &&
            (!self->positions.given || arrays[field]->shape[0] != self->positions.shape[0])) {
            return FAIL(error, ERROR_INVALID, "%s has %zu rows; it needs one for each of the %zu positions",
                        FIELDS[field].name, arrays[field]->shape[0], self->positions.shape[0]);
        }
    }
    if (picture->points.given || picture->colors.given) {
        return FAIL(error, ERROR_INVALID,
                    "%s: the particles are the picture's points; colour them with material.color",
                    picture->points.given ? "points" : "colors");
    }
    if (picture->volume.given && self->look == LOOK_SMOKE) {
        return FAIL(error, ERROR_INVALID, "volume: the smoke is the picture's volume");
    }
    return self->positions.given || self->emitters.count > 0 ||
           FAIL(error, ERROR_INVALID, "give emitters, positions or a preset");
}

static bool plan_room(Job *job, ParticlesJob *self, Error *error) {
    Emitter *emitters = self->emitters.items;
    double fastest = 0;
    for (uint32_t index = 0; index < self->emitters.count; index++) {
        emitters[index].lifetime = min_f64(emitters[index].lifetime, INFINITY);
        fastest = max_f64(fastest, emitters[index].rate);
    }
    Particles *particles = &self->particles;
    *particles = (Particles){.emitters = emitters,
                             .emitter_count = self->emitters.count,
                             .seed = (uint64_t)self->seed,
                             .forces = {.gravity = self->gravity, .drag = self->drag},
                             .walls = {.restitution = self->restitution}};
    const double duration = simulation_duration(job), emitted = particles_emitted_within(particles, duration);
    const double most = (double)self->positions.shape[0] + emitted;
    if (most > MOST_PARTICLES) {
        return FAIL(error, ERROR_WORK_LIMIT, "up to %.15g particles would be alive at once; the limit is %d",
                    most, MOST_PARTICLES);
    }
    self->most_alive = (uint32_t)most;
    particles->capacity =
        (uint32_t)(most + emitted / 4 +
                   particles_emitted_within(particles, min_f64(self->simulation.dt, duration))) +
        1;
    const size_t side = isnan(self->simulation.picture.radius) ? USUAL_SMOKE_SIDE : MOST_SMOKE_SIDE / 2;
    const size_t drawing = self->look == LOOK_SMOKE ? side * side * side * SMOKE_BYTES_PER_SAMPLE
                                                    : self->most_alive * (sizeof(Vec3) + POINT_TREE_BYTES);
    job->device_estimate += (size_t)particles->capacity * BYTES_PER_PARTICLE +
                            top_level_estimate(&job->geometry) + (self->simulation.drawn ? drawing : 0);
    return simulation_check_clock(job, self->time, fastest, error);
}

static bool decode(Job *job, Error *error) {
    ParticlesJob *self = job->state;
    Simulation *simulation = &self->simulation;
    simulation->wanders = true;
    simulation_default_steps(job, 2, 200);
    return check_state(self, error) && simulation_plan(job, &PARTICLES_SIMULATION, error) &&
           plan_room(job, self, error) &&
           (simulation->frames == ABSENT_INTEGER || declare(job, self->most_alive, error));
}

static const JobKind PARTICLES = {
    .route = "simulate/particles",
    .summary = "Emit particles, and move them among the geometry",
    .description =
        "They fall, slow down, swirl and bounce, and pass through no wall at any speed. Gives the new state, "
        "or draws them with the geometry.",
    .state_size = sizeof(ParticlesJob),
    .params = PARAMS,
    .geometry = GEOMETRY_OPTIONAL,
    .fields = FIELDS,
    .presets = PRESETS,
    .decode = decode,
    SIMULATION_JOB,
};
REGISTER_JOB_KIND(PARTICLES);
