#include "kernels/simulate/condensate/condensate.h"

#include "kernels/simulate/condensate/list.h"
#include "kernels/simulate/fourier.h"
#include "kernels/simulate/sum.h"

static const double CELL_COST = 48 * COST_OF_A_BYTE, PIXEL_COST = 1, NORM_TOLERANCE = 1e-5;

void condensate_plan(Condensate *self, uint32_t rank, const uint32_t *shape, const double *domain,
                     double interaction) {
    WaveGrid grid = {.rank = rank, .shape = {1, 1, 1}, .cell_count = 1, .cell_volume = 1};
    for (uint32_t axis = 0; axis < rank; axis++) {
        const double side = domain[rank + axis] - domain[axis];
        grid.shape[axis] = shape[axis];
        grid.cell_count *= shape[axis];
        grid.corner[axis] = domain[axis];
        grid.spacing[axis] = side / shape[axis];
        grid.wave_step[axis] = 2 * PI / side;
        grid.cell_volume *= grid.spacing[axis];
    }
    grid.item_count = (uint32_t)divide_up(grid.cell_count, CELLS_OF_A_BLOCK) * ITEMS_SIDE_BY_SIDE;
    *self = (Condensate){.field = {grid, .interaction = interaction},
                         .fft = {.shape = {grid.shape[0], grid.shape[1], grid.shape[2]}, .batch = 1}};
}

size_t condensate_estimate(const Condensate *self) {
    const WaveGrid *grid = &self->field.grid;
    return fft_estimate(&self->fft) + grid->cell_count * (2 * sizeof(Complex) + sizeof(float)) +
           (size_t)grid->item_count * (CONDENSATE_MOST_SUMS + 1) * sizeof(double);
}

double condensate_top_energy(const Condensate *self) {
    const WaveGrid *grid = &self->field.grid;
    double square = 0;
    for (uint32_t axis = 0; axis < grid->rank; axis++) {
        square += PI * PI / (grid->spacing[axis] * grid->spacing[axis]);
    }
    return square / 2;
}

// A wave of kinetic energy T that turns by nearly half a turn in a step is fed by the interaction (Weideman
// and Herbst, 1986). With u = interaction x density, that begins where u dt tan(T dt / 2) = 1. Attraction
// feeds only waves that turn by more than half a turn.
double condensate_step_limit(const Condensate *self) {
    const double top = condensate_top_energy(self),
                 repulsion = max_f64(self->field.interaction * self->peak_density, 0);
    double stable = 0, unstable = PI / top;
    for (int halving = 0; halving < 100; halving++) {
        const double dt = (stable + unstable) / 2;
        const SinCos half = sincos_degrees(90 / PI * top * dt);
        *(repulsion * dt * half.sin < half.cos ? &stable : &unstable) = dt;
    }
    return stable;
}

void condensate_allocate(Condensate *self, Stream *stream, Arena *arena) {
    WaveField *field = &self->field;
    fft_open(&self->fft, stream, arena);
    ARENA_NEW(stream, arena, field->psi, field->grid.cell_count);
    ARENA_NEW(stream, arena, field->potential, field->grid.cell_count);
    ARENA_NEW(stream, arena, field->terms, (size_t)CONDENSATE_MOST_SUMS * field->grid.item_count);
    ARENA_NEW(stream, arena, self->work, field->grid.cell_count);
    ARENA_NEW(stream, arena, self->norm, 1);
    ARENA_NEW(stream, arena, self->first_bad, 3); // and then the extremes
    DEVICE_FILL(stream, self->first_bad, UINT8_MAX, 1);
}

// ---- Passes.

static void run_pass(Stream *stream, Pace *pace, const Kernel *kernel, WaveField *args, uint64_t count,
                     double cost) {
    for (Span span; pace_next(pace, count, cost, &span);) {
        args->first = (uint32_t)span.first;
        stream_run(stream, kernel, span.count, args);
    }
}

void condensate_each_cell(Stream *stream, Pace *pace, const Kernel *kernel, WaveField *args) {
    run_pass(stream, pace, kernel, args, args->grid.cell_count, CELL_COST);
}

static void each_item(Stream *stream, Pace *pace, const Kernel *kernel, WaveField *args) {
    run_pass(stream, pace, kernel, args, args->grid.item_count, CELLS_OF_AN_ITEM * CELL_COST);
}

void condensate_sum(Stream *stream, Pace *pace, const Kernel *kernel, WaveField *args, uint32_t count,
                    double *sums) {
    const uint32_t items = args->grid.item_count;
    each_item(stream, pace, kernel, args);
    if (pace_once(pace)) {
        DeviceF64 totals;
        SCRATCH_NEW(stream, totals, count);
        for (uint32_t sum = 0; sum < count; sum++) {
            const DeviceF64 total =
                sum_in_order(stream, DEVICE_OFFSET(args->terms, (size_t)sum * items), items);
            DEVICE_COPY(stream, DEVICE_OFFSET(totals, sum), total, 1);
            pace_spend(pace, (double)items * sizeof(double) * COST_OF_A_BYTE);
        }
        DOWNLOAD(stream, sums, totals, count);
    }
}

void condensate_filter_work(const Condensate *self, Stream *stream, Pace *pace, double shift) {
    WaveFiltering args = {self->field, self->work, shift};
    pace_fft(pace, stream, &self->fft, self->work, FFT_FORWARD);
    condensate_each_cell(stream, pace, &kernel_condensate_filter, &args.field);
    pace_fft(pace, stream, &self->fft, self->work, FFT_INVERSE);
}

// ---- Measures.

void condensate_take_measures(Condensate *self, Stream *stream, Pace *pace, bool with_kinetic) {
    WaveMeasuring args = {self->field, {with_kinetic ? self->work.at : NULL}};
    if (with_kinetic) {
        pace_copy(pace, stream, self->work.at, self->field.psi.at,
                  self->field.grid.cell_count * sizeof(Complex));
        condensate_filter_work(self, stream, pace, 0);
    }
    condensate_sum(stream, pace, &kernel_condensate_measure, &args.field, ENERGY_SUMS, self->energies);
}

static double energy_with(const Condensate *self, double interaction) {
    const double *sums = self->energies;
    return (sums[SUM_KINETIC] + sums[SUM_POTENTIAL] +
            interaction * sums[SUM_SQUARED_DENSITY] / sums[SUM_NORM]) /
           sums[SUM_NORM];
}

double condensate_energy(const Condensate *self) {
    return energy_with(self, self->field.interaction / 2);
}

double condensate_chemical_potential(const Condensate *self) {
    return energy_with(self, self->field.interaction);
}

void condensate_find_extremes(Condensate *self, Stream *stream, Pace *pace) {
    WaveSurveying args = {self->field, DEVICE_OFFSET(self->first_bad, 1)};
    if (pace_once(pace)) {
        DEVICE_FILL(stream, args.extremes, UINT8_MAX, 2);
    }
    each_item(stream, pace, &kernel_condensate_survey, &args.field);
    if (pace_once(pace)) {
        uint64_t keys[2];
        DOWNLOAD(stream, keys, args.extremes, 2);
        self->lowest_potential = double_of_key(keys[0]);
        self->peak_density = -double_of_key(keys[1]);
    }
}

// ---- Setting up.

void condensate_set_potential(const Condensate *self, Stream *stream, Pace *pace, const Formula *formula,
                              double time) {
    PotentialSampling args = {self->field.grid, self->field.potential, time, self->first_bad,
                              .formula = *formula};
    for (Span span; pace_next(pace, args.grid.cell_count, (4 + formula->step_count) / 32.0, &span);) {
        args.first = (uint32_t)span.first;
        launch_condensate_sample(stream, span.count, &args);
    }
}

void condensate_normalise(Condensate *self, Stream *stream, Pace *pace) {
    condensate_take_measures(self, stream, pace, false);
    const double norm = self->energies[SUM_NORM];
    WaveMixing args = {self->field, .own = norm > 0 && fabs(norm - 1) > NORM_TOLERANCE ? 1 / sqrt(norm) : 1};
    condensate_each_cell(stream, pace, &kernel_condensate_mix, &args.field);
}

// A defect is about as wide as the healing length at the densest place.
void condensate_add_defects(Condensate *self, Stream *stream, Pace *pace) {
    condensate_find_extremes(self, stream, pace);
    Imprinting args = {self->field, 1 / sqrt(max_f64(self->field.interaction * self->peak_density, 1))};
    condensate_each_cell(stream, pace, &kernel_condensate_imprint, &args.field);
}

// ---- Moving and showing.

// Every part keeps the norm, but rounding lets it creep, by about 1e-7 in a step. That is divided out.
void condensate_advance(const Condensate *self, Stream *stream, Pace *pace, double dt, Watch watch) {
    WaveTurning kick = {self->field, dt / (4 * PI), .watch = watch},
                drift = {self->field, .turns = dt / (2 * PI)};
    condensate_each_cell(stream, pace, &kernel_condensate_kick, &kick.field);
    pace_fft(pace, stream, &self->fft, self->field.psi, FFT_FORWARD);
    each_item(stream, pace, &kernel_condensate_drift, &drift.field);
    if (pace_once(pace)) {
        const DeviceF64 norm = sum_in_order(stream, self->field.terms, self->field.grid.item_count);
        DEVICE_COPY(stream, self->norm, norm, 1);
    }
    pace_fft(pace, stream, &self->fft, self->field.psi, FFT_INVERSE);
    kick.norm = self->norm;
    condensate_each_cell(stream, pace, &kernel_condensate_kick, &kick.field);
}

DeviceF32 condensate_take_density(const Condensate *self, Stream *stream, Pace *pace) {
    DensityTaking args = {self->field, {(float *)self->work.at}};
    condensate_each_cell(stream, pace, &kernel_condensate_density, &args.field);
    return args.density;
}

// A core's curl is about the density over the square of the core's radius. That is the healing length, unless
// the grid is coarser or the cloud smaller.
DeviceF32 condensate_mark_vortices(const Condensate *self, Stream *stream, Pace *pace, double low,
                                   double high) {
    const double top = condensate_top_energy(self), side = self->field.grid.shape[0];
    const double energy =
        clamp_f64(fabs(self->field.interaction) * (high - low), 16 * top / (side * side), top / 30);
    VortexMarking args = {self->field, low, high, 0.07 * (high - low) * energy, {(float *)self->work.at}};
    condensate_each_cell(stream, pace, &kernel_condensate_mark, &args.field);
    return args.values;
}

void condensate_draw(const Condensate *self, Stream *stream, Pace *pace, WavePainting painting) {
    painting.field = self->field;
    run_pass(stream, pace, &kernel_condensate_paint, &painting.field,
             (uint64_t)painting.width * painting.height, PIXEL_COST);
}
