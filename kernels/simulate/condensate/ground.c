#include "kernels/simulate/condensate/ground.h"

#include "kernels/simulate/condensate/list.h"

// Rounding hides gains below about 1e-9 of the energy. The state still improves for some rounds after that.
enum { MOST_IDLE_ROUNDS = 12 };

_Static_assert((int)LINE_SUMS <= (int)CONDENSATE_MOST_SUMS, "the field has room for the terms");

// Of the longest wave that fits.
static double least_kinetic_energy(const WaveGrid *grid) {
    double step = INFINITY;
    for (uint32_t axis = 0; axis < grid->rank; axis++) {
        step = min_f64(step, grid->wave_step[axis]);
    }
    return step * step / 2;
}

void ground_start(GroundSearch *search, Condensate *condensate, Stream *stream, Pace *pace, Arena *arena,
                  bool guessing) {
    Descending *args = &search->args;
    const size_t count = condensate->field.grid.cell_count;
    if (guessing) {
        pace_fill(pace, stream, condensate->field.psi.at, 0, count * sizeof(Complex));
    }
    condensate_find_extremes(condensate, stream, pace);
    if (pace_once(pace)) {
        *search = (GroundSearch){.args = {condensate->field, condensate->work,
                                          .floor = condensate->lowest_potential,
                                          .shift = 16 * least_kinetic_energy(&condensate->field.grid)},
                                 .least_energy = INFINITY};
        ARENA_NEW(stream, arena, args->direction, count);
        ARENA_NEW(stream, arena, args->residual, count);
        ARENA_NEW(stream, arena, args->old_residual, count);
    }
    pace_fill(pace, stream, args->direction.at, 0, count * sizeof(Complex));
    pace_fill(pace, stream, args->residual.at, 0, count * sizeof(Complex));
    if (guessing) {
        condensate_each_cell(stream, pace, &kernel_condensate_guess, &args->field);
        condensate_normalise(condensate, stream, pace);
    }
}

static void begin_round(GroundSearch *search, const Condensate *condensate) {
    Descending *args = &search->args;
    const double *sums = condensate->energies, energy = condensate_energy(condensate);
    args->chemical_potential =
        (sums[SUM_KINETIC] + sums[SUM_POTENTIAL] + args->field.interaction * sums[SUM_SQUARED_DENSITY]) /
        sums[SUM_NORM];
    args->shift = max_f64(sums[SUM_KINETIC] + (sums[SUM_POTENTIAL] - args->floor * sums[SUM_NORM]) +
                              fabs(args->field.interaction) * sums[SUM_SQUARED_DENSITY],
                          least_kinetic_energy(&args->field.grid));
    search->idle_rounds = energy < search->least_energy - 1e-11 * args->shift ? 0 : search->idle_rounds + 1;
    search->least_energy = min_f64(energy, search->least_energy);
    const DeviceComplex spare = args->old_residual;
    args->old_residual = args->residual;
    args->residual = spare;
}

// Polak and Ribiere's, at right angles to psi.
static void choose_direction(GroundSearch *search, double norm) {
    const double *products = search->products, gain = products[RESIDUAL_Z] - products[OLD_RESIDUAL_Z];
    search->args.kept = search->old_product > 0 ? clamp_f64(gain / search->old_product, 0, 10) : 0;
    search->args.along_psi = (search->args.kept * products[PSI_P] - products[PSI_Z]) / norm;
    search->old_product = products[RESIDUAL_Z];
}

// The energy of psi + t p, scaled to norm 1, less that of psi. No large terms cancel in it.
static double energy_change(const GroundSearch *search, double squared_density, double t) {
    const double *line = search->line, w = line[LINE_W], norm = 1 + t * t * w;
    const double cubic = line[LINE_UW] - w * line[LINE_DU];
    const double quartic = line[LINE_WW] - 2 * w * line[LINE_DW] + w * w * squared_density;
    const double squared_change = t * t * (line[LINE_UU] + t * (2 * cubic + t * quartic)) / (norm * norm);
    return t * (2 * line[LINE_SLOPE] + t * line[LINE_CURVE]) / norm +
           search->args.field.interaction / 2 * squared_change;
}

// The best of a ladder of steps, 2% apart, that turn psi by 45 degrees at most.
static double choose_step(const GroundSearch *search, double squared_density) {
    if (!(search->line[LINE_W] > 0)) {
        return 0;
    }
    double best = 0, least = 0, step = (search->line[LINE_SLOPE] < 0 ? 1 : -1) / sqrt(search->line[LINE_W]);
    for (int rung = 0; rung < 1000; rung++) {
        const double change = energy_change(search, squared_density, step);
        if (change < least) {
            best = step, least = change;
        }
        step *= 0.98;
    }
    return best;
}

void ground_improve(GroundSearch *search, Condensate *condensate, Stream *stream, Pace *pace) {
    Descending *args = &search->args;
    const double *measures = condensate->energies;
    condensate_take_measures(condensate, stream, pace, true);
    if (pace_once(pace)) {
        begin_round(search, condensate);
    }
    condensate_each_cell(stream, pace, &kernel_condensate_residual, &args->field);
    condensate_filter_work(condensate, stream, pace, args->shift);
    condensate_sum(stream, pace, &kernel_condensate_compare, &args->field, DIRECTION_SUMS, search->products);
    if (pace_once(pace)) {
        choose_direction(search, measures[SUM_NORM]);
    }
    condensate_each_cell(stream, pace, &kernel_condensate_direct, &args->field);
    condensate_filter_work(condensate, stream, pace, 0);
    condensate_sum(stream, pace, &kernel_condensate_probe, &args->field, LINE_SUMS, search->line);

    const double step = choose_step(search, measures[SUM_SQUARED_DENSITY]);
    const double scale = 1 / sqrt(measures[SUM_NORM] + step * step * search->line[LINE_W]);
    WaveMixing mixing = {args->field, scale, scale * step, args->direction};
    condensate_each_cell(stream, pace, &kernel_condensate_mix, &mixing.field);
    search->rounds += pace_once(pace);
}

bool ground_is_found(const GroundSearch *search) {
    return search->idle_rounds >= MOST_IDLE_ROUNDS;
}
