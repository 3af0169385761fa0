// POST /v1/simulate/condensate: the Gross-Pitaevskii equation, and its ground states.
#include "kernels/simulate/condensate/ground.h"
#include "protocol/parameters/formula.h"
#include "server/jobs/simulate/number_list.h"
#include "server/jobs/simulate/simulation.h"

enum { MOST_ROUNDS = 5000, TRANSFER_ROWS = 5 };

// A picture's scale ends this far above the first frame's greatest density.
static const double HEADROOM = 1.15, SMALLEST_SPACING = 1e-6, LARGEST_SPACING = 1e6;

typedef struct Potential {
    DeviceArray array;
    Formula formula;
    uint32_t variables; // a bit for each that the formula uses
} Potential;

typedef enum StartStage { START_READING, START_SEARCHING, START_FINISHING } StartStage;

typedef struct CondensateJob {
    Simulation simulation;
    DeviceArray psi;
    NumberList domain, resolution;
    Potential potential;
    double interaction, time;
    bool ground;

    Condensate condensate;
    bool imprinted; // psi is a preset's
    StartStage stage;
    GroundSearch search;
    ScratchMark before_search;
    double now;
    DeviceColors colormap;
    TransferRow transfer[TRANSFER_ROWS];
} CondensateJob;

// A preset has as many dimensions as its place here.
static const char *const PRESET_NAMES[] = {"solitons", "vortices", "ring", NULL};
static const char *const PRESETS[] = {
    "{\"domain\": [-9, 9], \"potential\": \"r^2 / 2\", \"interaction\": 150}",
    ("{\"domain\": [-7.5, 7.5], \"potential\": \"r^2 / 2\", \"interaction\": 700, \"colormap\": \"inferno\","
     " \"background\": \"000004\"}"),
    "{\"domain\": [-5.5, 5.5], \"potential\": \"r^2 / 2\", \"interaction\": 1200}",
};
static const uint32_t DEFAULT_SIDES[] = {256, 128, 64};

// ---- Parameters.

// An id is all hex digits and longer than any number needs to be, and an array in the body has a colon.
static bool names_an_array(const char *text) {
    return strchr(text, ':') || (strlen(text) >= 24 && strspn(text, "0123456789abcdef") == strlen(text));
}

#define POTENTIAL_SHAPES "I|I,J|I,J,K"

static bool read_potential(const ParamReader *reader, json_t *value, const char *path, void *target,
                           Error *error) {
    static const Param AS_ARRAY = {.type = PARAM_DEVICE_ARRAY,
                                   .size = sizeof(DeviceArray),
                                   .shape = POTENTIAL_SHAPES,
                                   .element = AS_FLOAT32};
    Potential *potential = target;
    Formula *formula = &potential->formula;
    if (json_is_number(value)) {
        *formula = (Formula){1, {{FORMULA_CONSTANT, 0}}, {json_number_value(value)}};
        return true;
    }
    if (!json_is_string(value) || names_an_array(json_string_value(value))) {
        return param_read(reader, &AS_ARRAY, value, path, &potential->array, error);
    }
    if (!formula_parse(json_string_value(value), (const char *const[]){"x", "y", "z", "r", "t", NULL},
                       formula, error)) {
        return FAIL_WITHIN(error, "%s", path);
    }
    for (uint32_t step = 0; step < formula->step_count; step++) {
        potential->variables |=
            formula->steps[step].operation == FORMULA_VARIABLE ? 1U << formula->steps[step].operand : 0;
    }
    return true;
}

static const ParamCustom POTENTIAL_CUSTOM = {
    read_potential, "{\"anyOf\":[{\"type\":\"string\"},{\"type\":\"number\"},{\"type\":\"array\"},{\"$ref\":"
                    "\"#/components/schemas/ArrayJob\"}]}"};

static const Param PARAMS[] = {
    PRESET_PARAM(PRESET_NAMES),
    {PARAM(CondensateJob, psi, DEVICE_ARRAY), .shape = "I,2|I,J,2|I,J,K,2", .element = AS_FLOAT32,
     .help = "Real and imaginary parts, indexed by x, y and z. It is scaled to norm 1."},
    {PARAM(CondensateJob, domain, CUSTOM), .custom = &NUMBER_LIST_CUSTOM,
     .help =
         "The low corner and then the high one, or [low, high] for every axis. It is periodic, so the high "
         "end has no sample."},
    {PARAM(CondensateJob, resolution, CUSTOM), .custom = &NUMBER_LIST_CUSTOM,
     .help = "Samples along each axis, or one number for all, if no array gives them. Each is a product of "
             "2s, 3s "
             "and 5s. By default 256, 128 or 64 in one, two or three dimensions."},
    {PARAM(CondensateJob, potential, CUSTOM), .custom = &POTENTIAL_CUSTOM, .shape = POTENTIAL_SHAPES,
     .fallback = "0",
     .help = "A formula in x, y, z, the distance r from the origin and the time t; or an array of the grid's "
             "shape."},
    {PARAM(CondensateJob, interaction, NUMBER), .range = {-1e12, 1e12}, .fallback = "0",
     .help = "Above 0 the atoms repel each other."},
    {PARAM(CondensateJob, ground, BOOL), .fallback = "false",
     .help =
         "First finds the ground state, starting from `psi` if it is given. `steps` is then 0 by default."},
    {PARAM(CondensateJob, time, NUMBER), .range = {0, 1e30}, .fallback = "0",
     .help = "Of the state that is given."},
    STEPPING_PARAMS(
        "The time of one step. By default pi / k^2 for the grid's shortest wave, and at most 0.01."),
    IGNORED_PARAM("density"),
    IGNORED_PARAM("energy"),
    IGNORED_PARAM("chemical_potential"),
    {0},
};

static const Field FIELDS[] = {
    {"psi", DTYPE_FLOAT32, "...,2", .help = "Real and imaginary parts, with norm 1."},
    {"density", DTYPE_FLOAT32, "...", .help = "|psi|^2."},
    {"energy", DTYPE_FLOAT64, NUMBER_OR_SERIES, .help = "Kinetic, potential and that of the interaction."},
    {"chemical_potential", DTYPE_FLOAT64, NUMBER_OR_SERIES,
     .help = "The same, with the interaction's counted twice."},
    {"time", DTYPE_FLOAT64, NUMBER_OR_SERIES, .help = "Only a potential with t depends on it."},
    {0},
};

static DeviceArray on_grid(const CondensateJob *self, void *values, bool is_complex) {
    const WaveGrid *grid = &self->condensate.field.grid;
    DeviceArray array = DEVICE_ARRAY(values, DTYPE_FLOAT32, grid->shape[0], grid->shape[1], grid->shape[2]);
    array.rank = grid->rank + is_complex;
    for (uint32_t axis = grid->rank; axis < ARRAY_MAX_RANK; axis++) {
        array.shape[axis] = axis < array.rank ? 2 : 0;
    }
    return array;
}

// ---- The first state.

static bool check_potential(const CondensateJob *self, Stream *stream, Error *error) {
    const uint64_t cell = stream_read_u64(stream, self->condensate.first_bad, 0);
    if (!stream_ok(stream, error) || cell == UINT64_MAX) {
        return stream_ok(stream, error);
    }
    const DVec3 at = wave_position(&self->condensate.field.grid, (uint32_t)cell);
    return FAIL(error, ERROR_INVALID, "potential is not a finite float32 at x = %g, y = %g, z = %g", at.x,
                at.y, at.z);
}

static bool read_state(CondensateJob *self, Stream *stream, Error *error) {
    Condensate *condensate = &self->condensate;
    const WaveField *field = &condensate->field;
    Pace *pace = &self->simulation.pace;
    if (pace_once(pace)) {
        condensate_allocate(condensate, stream, &self->simulation.arena);
        self->before_search = arena_mark(&self->simulation.arena);
    }
    if (self->potential.array.given) {
        pace_copy(pace, stream, field->potential.at, self->potential.array.values,
                  field->grid.cell_count * sizeof(float));
    } else {
        condensate_set_potential(condensate, stream, pace, &self->potential.formula, self->time);
    }
    if (pace_once(pace) && !check_potential(self, stream, error)) {
        return false;
    }
    if (self->psi.given) {
        pace_copy(pace, stream, field->psi.at, self->psi.values, field->grid.cell_count * sizeof(Complex));
        condensate_normalise(condensate, stream, pace);
        if (pace_once(pace) && stream_ok(stream, error) && condensate->energies[SUM_NORM] == 0) {
            return FAIL(error, ERROR_INVALID, "psi is 0 everywhere, so it cannot have norm 1");
        }
    }
    if (self->ground) {
        ground_start(&self->search, condensate, stream, pace, &self->simulation.arena, !self->psi.given);
    }
    return stream_ok(stream, error);
}

// Attraction can draw everything into one cell, which then is the grid's state of least energy.
static bool check_search(const CondensateJob *self, Error *error) {
    const Condensate *condensate = &self->condensate;
    if (!isfinite(condensate_energy(condensate))) {
        return FAIL(error, ERROR_INVALID,
                    "ground: the energy is past the range of float32; rescale the problem");
    }
    if (ground_is_found(&self->search) && self->interaction < 0 &&
        condensate->energies[SUM_KINETIC] > condensate_top_energy(condensate) / 10) {
        return FAIL(
            error, ERROR_INVALID,
            "ground: with an interaction of %g the state collapses to the size of a cell; there is no ground "
            "state, or the grid is too coarse for it",
            self->interaction);
    }
    return self->search.rounds < MOST_ROUNDS ||
           FAIL(error, ERROR_WORK_LIMIT, "ground: the energy was still falling after %d rounds", MOST_ROUNDS);
}

static void finish_state(CondensateJob *self, Stream *stream) {
    Pace *pace = &self->simulation.pace;
    if (pace_once(pace)) {
        arena_release(stream, &self->simulation.arena, self->before_search);
        self->now = self->time;
    }
    if (self->imprinted) {
        condensate_add_defects(&self->condensate, stream, pace);
        condensate_normalise(&self->condensate, stream, pace);
    }
    condensate_find_extremes(&self->condensate, stream, pace);
}

// Past the limit, short waves grow at about the interaction times the mean density, so a run that is over
// before they have grown is let through.
static bool check_dt(const Job *job, const Condensate *condensate, Error *error) {
    const WaveGrid *grid = &condensate->field.grid;
    const double rate = fabs(condensate->field.interaction) / (grid->cell_volume * grid->cell_count);
    return rate * simulation_duration(job) < 1 ||
           simulation_check_dt(job, condensate_step_limit(condensate),
                               "for this grid, interaction and greatest density", error);
}

static bool start(Job *job, Stream *stream, Error *error) {
    CondensateJob *self = job->state;
    Pace *pace = &self->simulation.pace;
    if (self->stage == START_READING) {
        const bool ok = read_state(self, stream, error);
        if (!ok || pace->paused) {
            return ok;
        }
        pace_restart(pace);
        self->stage = self->ground ? START_SEARCHING : START_FINISHING;
    }
    while (self->stage == START_SEARCHING) {
        const ScratchMark mark = stream_mark(stream);
        ground_improve(&self->search, &self->condensate, stream, pace);
        stream_release(stream, mark);
        if (!stream_ok(stream, error) || pace->paused) {
            return stream_ok(stream, error);
        }
        if (!check_search(self, error)) {
            return false;
        }
        pace_restart(pace);
        self->stage = ground_is_found(&self->search) ? START_FINISHING : START_SEARCHING;
        // Most searches take some tens of rounds.
        const double rounds = self->search.rounds, steps = simulation_duration(job) / self->simulation.dt;
        job->progress = max_f64(job->progress, rounds / (rounds + 30) * 100 / (100 + steps));
    }
    finish_state(self, stream);
    return stream_ok(stream, error) && (pace->paused || check_dt(job, &self->condensate, error));
}

// ---- The loop's other calls.

static void move_potential(const CondensateJob *self, Stream *stream, Pace *pace, double time) {
    if (self->potential.variables & 1U << VARIABLE_T) {
        condensate_set_potential(&self->condensate, stream, pace, &self->potential.formula, time);
    }
}

static bool advance(Job *job, Stream *stream, Error *error) {
    CondensateJob *self = job->state;
    Simulation *simulation = &self->simulation;
    move_potential(self, stream, &simulation->pace, self->now + simulation->dt / 2);
    condensate_advance(&self->condensate, stream, &simulation->pace, simulation->dt, simulation->watch);
    if (pace_once(&simulation->pace)) {
        self->now += simulation->dt;
    }
    return stream_ok(stream, error);
}

static bool give(Job *job, Stream *stream, Error *error) {
    CondensateJob *self = job->state;
    Condensate *condensate = &self->condensate;
    Pace *pace = &self->simulation.pace;
    simulation_give(job, stream, "psi", on_grid(self, condensate->field.psi.at, true));
    if (simulation_wants(job, "density")) {
        simulation_give(job, stream, "density",
                        on_grid(self, condensate_take_density(condensate, stream, pace).at, false));
    }
    if (simulation_wants(job, "energy") || simulation_wants(job, "chemical_potential")) {
        move_potential(self, stream, pace, self->now);
        condensate_take_measures(condensate, stream, pace, true);
        if (pace_once(pace) && !check_potential(self, stream, error)) {
            return false;
        }
        simulation_give_number(job, stream, "energy", condensate_energy(condensate));
        simulation_give_number(job, stream, "chemical_potential", condensate_chemical_potential(condensate));
    }
    simulation_give_number(job, stream, "time", self->now);
    return stream_ok(stream, error);
}

// A preset's cloud is round, and far from the domain's corners.
static DBox bounds(Job *job, Stream *stream) {
    (void)stream;
    const CondensateJob *self = job->state;
    const WaveGrid *grid = &self->condensate.field.grid;
    const DVec3 low = wave_position(grid, 0), high = wave_position(grid, grid->cell_count - 1);
    const DVec3 margin = dvec3_scale(dvec3_sub(high, low), self->simulation.preset < 0 ? 0 : 0.14);
    return (DBox){dvec3_add(low, margin), dvec3_sub(high, margin)};
}

static void paint(CondensateJob *self, Stream *stream, Frame *frame, const double *scale) {
    Pace *pace = &self->simulation.pace;
    const RenderSpec *spec = frame->spec;
    if (pace_once(pace)) {
        Color colors[COLORMAP_SIZE + 1];
        colormap_fill(frame->params.colormap, colors);
        ARENA_NEW(stream, &frame->arena, self->colormap, COLORMAP_SIZE);
        UPLOAD(stream, self->colormap, colors, COLORMAP_SIZE);
        ARENA_NEW(stream, &frame->arena, frame->pixels, (size_t)spec->width * spec->height);
    }
    condensate_draw(&self->condensate, stream, pace,
                    (WavePainting){.low = scale[0],
                                   .high = scale[1],
                                   .colormap = self->colormap,
                                   .background = spec->style.display.background,
                                   .width = spec->width,
                                   .height = spec->height,
                                   .pixels = frame->pixels});
}

// Unless the request says how to draw the density, it is a faint cloud around its vortex lines.
static void show_volume(CondensateJob *self, Stream *stream, Frame *frame, const double *scale) {
    const Condensate *condensate = &self->condensate;
    const WaveGrid *grid = &condensate->field.grid;
    Pace *pace = &self->simulation.pace;
    const RenderParams *asked = &self->simulation.picture;
    RenderParams *params = &frame->params;
    params->placement.origin = wave_position(grid, 0);
    params->placement.spacing = dvec3(grid->spacing[0], grid->spacing[1], grid->spacing[2]);
    if (asked->transfer.given || (int)asked->volume_mode >= 0) {
        params->volume = on_grid(self, condensate_take_density(condensate, stream, pace).at, false);
        return;
    }
    params->volume =
        on_grid(self, condensate_mark_vortices(condensate, stream, pace, scale[0], scale[1]).at, false);
    const double faint = 0.7 / dvec3_largest(dvec3_sub(frame->bounds.max, frame->bounds.min));
    const double solid = 3 / dvec3_largest(params->placement.spacing);
    const TransferRow rows[TRANSFER_ROWS] = {{0.01, 0.05, 0.25, 0.9, 0},
                                             {0.15, 0.05, 0.25, 0.9, faint},
                                             {1, 0.05, 0.4, 0.9, faint},
                                             {1.02, 1, 0.25, 0.02, faint},
                                             {1.5, 1, 0.25, 0.02, solid}};
    memcpy(self->transfer, rows, sizeof rows);
    params->transfer = (TransferChoice){.given = true, .rows = ARRAY_LAYOUT(DTYPE_FLOAT64, TRANSFER_ROWS, 5)};
    params->transfer.rows.data = self->transfer;
}

static bool draw(Job *job, Stream *stream, Frame *frame, Error *error) {
    CondensateJob *self = job->state;
    const double *range = self->simulation.picture.range,
                 own[] = {0, HEADROOM * self->condensate.peak_density};
    frame->params.range[0] = frame->params.range[1] = NAN;
    if (self->condensate.field.grid.rank < 3) {
        paint(self, stream, frame, isnan(range[0]) ? own : range);
    } else {
        show_volume(self, stream, frame, isnan(range[0]) ? own : range);
    }
    return stream_ok(stream, error);
}

static const SimulationKind CONDENSATE_SIMULATION = {start, advance, give, .bounds = bounds, .draw = draw};

// ---- Decoding.

typedef struct GridShape {
    uint32_t rank;
    double sides[3];
    const char *source;
} GridShape;

static uint32_t choose_rank(const CondensateJob *self) {
    return self->psi.given                ? self->psi.rank - 1
           : self->potential.array.given  ? self->potential.array.rank
           : self->resolution.count > 1   ? self->resolution.count
           : self->domain.count > 2       ? self->domain.count / 2
           : self->simulation.preset >= 0 ? (uint32_t)self->simulation.preset + 1
                                          : max_u32(bit_width_u32(self->potential.variables & 7), 1);
}

// Takes `count` sides, or checks them against those that were taken.
static bool agree(GridShape *shape, const double *sides, uint32_t count, const char *name, Error *error) {
    if (count != shape->rank) {
        return FAIL(error, ERROR_INVALID, "%s is for %u dimensions, but the grid has %u", name, count,
                    shape->rank);
    }
    for (uint32_t axis = 0; axis < count; axis++) {
        if (shape->source && shape->sides[axis] != sides[axis]) {
            return FAIL(error, ERROR_INVALID, "%s has %.15g samples along %c, but %s has %.15g", name,
                        sides[axis], "xyz"[axis], shape -> source, shape -> sides[axis]);
        }
        shape->sides[axis] = sides[axis];
    }
    shape->source = shape->source ? shape->source : name;
    return true;
}

static bool agree_with_array(GridShape *shape, const DeviceArray *array, uint32_t rank, const char *name,
                             Error *error) {
    const double sides[] = {(double)array->shape[0], (double)array->shape[1], (double)array->shape[2]};
    return !array->given || agree(shape, sides, rank, name, error);
}

static bool choose_shape(const CondensateJob *self, GridShape *shape, Error *error) {
    const NumberList *resolution = &self->resolution;
    *shape = (GridShape){.rank = choose_rank(self)};
    if (shape->rank > 3) {
        return FAIL(error, ERROR_INVALID, "resolution has %u numbers; there may be 3 dimensions at most",
                    shape->rank);
    }
    const double side = resolution->count ? resolution->values[0] : DEFAULT_SIDES[shape->rank - 1];
    if (!agree_with_array(shape, &self->psi, self->psi.rank - 1, "psi", error) ||
        !agree_with_array(shape, &self->potential.array, self->potential.array.rank, "potential", error) ||
        (resolution->count > 1 &&
         !agree(shape, resolution->values, resolution->count, "resolution", error)) ||
        ((resolution->count == 1 || !shape->source) &&
         !agree(shape, (const double[]){side, side, side}, shape->rank, "resolution", error))) {
        return false;
    }
    double count = 1;
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        const double length = shape->sides[axis];
        count *= length;
        if (length != floor(length) || length < 2 || length > FFT_LONGEST_AXIS || count > FFT_MOST_VALUES) {
            return FAIL(error, ERROR_INVALID,
                        "%s has %.15g samples along %c; an axis takes a whole number from 2 to %d, and the "
                        "grid %d in all",
                        shape->source, length, "xyz"[axis], FFT_LONGEST_AXIS, FFT_MOST_VALUES);
        }
        if (!fft_check_length((uint32_t)length, error)) {
            return FAIL_WITHIN(error, "%s", shape->source);
        }
    }
    const uint32_t needed = bit_width_u32(self->potential.variables & 7);
    return needed <= shape->rank ||
           FAIL(error, ERROR_INVALID, "potential uses %c, but the grid has no such axis", "xyz"[needed - 1]);
}

static bool plan_grid(CondensateJob *self, Error *error) {
    GridShape shape;
    if (!choose_shape(self, &shape, error)) {
        return false;
    }
    const uint32_t rank = shape.rank, given = self->domain.count;
    if (given == 0) {
        return FAIL(error, ERROR_INVALID, "give domain, such as [-8, 8], or a preset");
    }
    if (given != 2 && given != 2 * rank) {
        return FAIL(error, ERROR_INVALID, "domain must be %s; it has %u numbers",
                    rank == 1   ? "[x0, x1]"
                    : rank == 2 ? "[x0, y0, x1, y1] or [low, high]"
                                : "[x0, y0, z0, x1, y1, z1] or [low, high]",
                    given);
    }
    uint32_t sides[3];
    double domain[6];
    for (uint32_t axis = 0; axis < rank; axis++) {
        const double low = domain[axis] = self->domain.values[given == 2 ? 0 : axis];
        const double high = domain[rank + axis] = self->domain.values[given == 2 ? 1 : rank + axis];
        const double spacing = (high - low) / shape.sides[axis];
        sides[axis] = (uint32_t)shape.sides[axis];
        if (!(spacing >= SMALLEST_SPACING && spacing <= LARGEST_SPACING)) {
            return FAIL(error, ERROR_INVALID,
                        "domain goes from %.15g to %.15g along %c; it must rise, by %g to %g for each sample",
                        low, high, "xyz"[axis], SMALLEST_SPACING, LARGEST_SPACING);
        }
    }
    condensate_plan(&self->condensate, rank, sides, domain, self->interaction);
    return true;
}

// The default dt must not depend on the state, or going on from one would change it. This one is stable on
// any grid that resolves the healing length.
static bool plan_steps(Job *job, CondensateJob *self, Error *error) {
    Simulation *simulation = &self->simulation;
    const double quarter_turn = PI / 2 / condensate_top_energy(&self->condensate);
    simulation->dt = isnan(simulation->dt) ? min_f64(quarter_turn, 0.01) : simulation->dt;
    const int64_t for_a_frame = (int64_t)clamp_f64(rint(0.04 / simulation->dt), 1, 1000);
    if (self->ground && simulation->steps == ABSENT_INTEGER && simulation->frames == ABSENT_INTEGER) {
        simulation->steps = 0;
    }
    simulation_default_steps(job, for_a_frame, 15 * for_a_frame);
    return simulation_plan(job, &CONDENSATE_SIMULATION, error) &&
           simulation_check_clock(job, self->time, 0, error);
}

static bool plan_picture(Job *job, const CondensateJob *self, Error *error) {
    const RenderParams *picture = &self->simulation.picture;
    const char *stray = picture->volume.given ? "volume" : volume_placement_given(&picture->placement);
    if (stray) {
        return FAIL(error, ERROR_INVALID, "%s: the picture is of the condensate, which `domain` places",
                    stray);
    }
    if (picture->range[0] >= picture->range[1]) {
        return FAIL(error, ERROR_INVALID, "range must be [low, high] with low below high");
    }
    if (self->condensate.field.grid.rank < 3) {
        return camerawork_check_painted(&self->simulation.camerawork, "condensates in one or two dimensions",
                                        error);
    }
    const Array layout = on_grid(self, NULL, false).host;
    job->device_estimate += samples_estimate(&layout);
    return true;
}

static bool decode(Job *job, Error *error) {
    CondensateJob *self = job->state;
    Simulation *simulation = &self->simulation;
    if (!self->psi.given && !self->ground && simulation->preset < 0) {
        return FAIL(error, ERROR_INVALID, "give psi, ground=true or a preset");
    }
    if (!plan_grid(self, error) || !plan_steps(job, self, error) ||
        (simulation->drawn && !plan_picture(job, self, error))) {
        return false;
    }
    self->imprinted = !self->psi.given && !self->ground;
    self->ground |= self->imprinted;
    job->device_estimate +=
        condensate_estimate(&self->condensate) +
        (self->ground ? (size_t)self->condensate.field.grid.cell_count * GROUND_BYTES_PER_CELL : 0);
    const Array number = {.dtype = DTYPE_FLOAT64};
    return simulation_declare(job, "psi", on_grid(self, NULL, true).host, error) &&
           simulation_declare(job, "density", on_grid(self, NULL, false).host, error) &&
           simulation_declare(job, "energy", number, error) &&
           simulation_declare(job, "chemical_potential", number, error) &&
           simulation_declare(job, "time", number, error);
}

static const JobKind CONDENSATE = {
    .route = "simulate/condensate",
    .summary = "Move a Bose-Einstein condensate, or find its ground state",
    .description =
        "Solves i dpsi/dt = (-laplacian / 2 + potential + interaction x |psi|^2) psi on a periodic grid of "
        "one to three dimensions, to second order in time.",
    .state_size = sizeof(CondensateJob),
    .params = PARAMS,
    .body = "psi",
    .instead_of_body = "potential",
    .fields = FIELDS,
    .presets = PRESETS,
    .defaults = "{\"camera\": {\"elevation\": 35}}",
    .decode = decode,
    SIMULATION_JOB,
};
REGISTER_JOB_KIND(CONDENSATE);
