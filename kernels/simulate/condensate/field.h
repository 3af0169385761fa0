// A condensate's wave function on a periodic grid, and the kernels that set it up and move it in time.
#pragma once

#include "kernels/device/fft/fft.h"
#include "kernels/maths/float32.h"
#include "kernels/maths/formula.h"
#include "kernels/simulate/watch.h"

// A kernel that sums has an item for each CELLS_OF_AN_ITEM cells, which lie so that a warp reads adjacent
// ones.
enum {
    CELLS_OF_AN_ITEM = 16,
    ITEMS_SIDE_BY_SIDE = 32,
    CELLS_OF_A_BLOCK = CELLS_OF_AN_ITEM * ITEMS_SIDE_BY_SIDE
};

// Of a potential's formula.
enum { VARIABLE_X, VARIABLE_Y, VARIABLE_Z, VARIABLE_R, VARIABLE_T };

typedef struct WaveGrid {
    uint32_t rank, shape[3]; // along x, y and z; 1 beyond the rank
    uint32_t cell_count, item_count;
    double corner[3], spacing[3];
    double wave_step[3]; // 2 pi / the domain's side
    double cell_volume;
} WaveGrid;

typedef struct WaveField {
    WaveGrid grid;
    DeviceComplex psi;
    DeviceF32 potential;
    double interaction;
    DeviceF64 terms; // item_count for each sum that a kernel makes
    uint32_t first;
} WaveField;

#define FOR_CELLS_OF_ITEM(cell, grid, item)                                                            \
    for (uint32_t cell = (item) / ITEMS_SIDE_BY_SIDE * CELLS_OF_A_BLOCK + (item) % ITEMS_SIDE_BY_SIDE, \
                  end_of_item = min_u32((cell) + CELLS_OF_A_BLOCK, (grid)->cell_count);                \
         (cell) < end_of_item; (cell) += ITEMS_SIDE_BY_SIDE)

PORTABLE void field_put_term(const WaveField *field, uint32_t sum, uint32_t item, double term) {
    field->terms.at[(size_t)sum * field->grid.item_count + item] = term * field->grid.cell_volume;
}

typedef struct WaveIndex {
    uint32_t along[3];
} WaveIndex;

PORTABLE WaveIndex wave_index(const WaveGrid *grid, uint32_t cell) {
    const uint32_t line = grid->rank > 2 ? cell / grid->shape[2] : cell,
                   x = grid->rank > 1 ? line / grid->shape[1] : line;
    const WaveIndex index = {{x, line - x * grid->shape[1], cell - line * grid->shape[2]}};
    return index;
}

PORTABLE DVec3 wave_position(const WaveGrid *grid, uint32_t cell) {
    const WaveIndex index = wave_index(grid, cell);
    return dvec3(grid->corner[0] + index.along[0] * grid->spacing[0],
                 grid->corner[1] + index.along[1] * grid->spacing[1],
                 grid->corner[2] + index.along[2] * grid->spacing[2]);
}

// k^2 / 2, of a cell of the transform.
PORTABLE double kinetic_energy(const WaveGrid *grid, uint32_t cell) {
    const WaveIndex index = wave_index(grid, cell);
    double square = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double part = fft_frequency(index.along[axis], grid->shape[axis]) * grid->wave_step[axis];
        square += part * part;
    }
    return square / 2;
}

// ---- Setting up.

typedef struct PotentialSampling {
    WaveGrid grid;
    DeviceF32 potential;
    double time;
    DeviceU64 first_bad; // the first cell whose potential is not finite
    uint32_t first;
    Formula formula;
} PotentialSampling;

PORTABLE void condensate_sample(const PotentialSampling *args, uint32_t index) {
    const uint32_t cell = args->first + index;
    const DVec3 at = wave_position(&args->grid, cell);
    const double variables[] = {at.x, at.y, at.z, dvec3_length(at), args->time};
    const float value = (float)formula_evaluate(&args->formula, variables);
    args->potential.at[cell] = value;
    if (!(fabsf(value) < INFINITY)) {
        atomic_min_u64(args->first_bad.at, cell);
    }
}

typedef struct Imprinting {
    WaveField field;
    double core; // the radius of a defect
} Imprinting;

// Winds the phase once around (0, 0), and empties a core there.
PORTABLE Complex wound(Complex psi, double x, double y, double core) {
    const double scale = 1 / sqrt(x * x + y * y + core * core);
    return complex_mul(psi, complex_of((float)(x * scale), (float)(y * scale)));
}

// The presets' defects: two dark solitons, seven vortices, or a vortex ring.
PORTABLE void condensate_imprint(const Imprinting *args, uint32_t index) {
    const WaveField *field = &args->field;
    const uint32_t cell = field->first + index;
    const DVec3 at = wave_position(&field->grid, cell);
    Complex psi = field->psi.at[cell];
    if (field->grid.rank == 1) {
        psi = complex_scale(
            psi, (float)(tanh_f64((at.x + 2.5) / args->core) * tanh_f64((at.x - 1.5) / args->core)));
    } else if (field->grid.rank == 2) {
        psi = wound(psi, at.x - 0.3, at.y, args->core);
        for (int vortex = 0; vortex < 6; vortex++) {
            const SinCos around = sincos_degrees(60 * vortex);
            psi = wound(psi, at.x - 2.3 * around.cos, at.y - 2.3 * around.sin, args->core);
        }
    } else {
        const double radius = sqrt(at.x * at.x + at.y * at.y), height = at.z + 0.8;
        psi = wound(wound(psi, radius - 1.7, height, args->core), radius + 1.7, -height, args->core);
    }
    field->psi.at[cell] = psi;
}

// ---- A step.

typedef struct WaveTurning {
    WaveField field;
    double turns;   // of the phase, for a unit of energy
    DeviceF64 norm; // to divide out first; or NULL
    Watch watch;
} WaveTurning;

PORTABLE Complex phase_turned(Complex value, double turns) {
    const SinCos32 turn = sincos_turns((float)clamp_f64(rint(turns) - turns, -1, 1));
    return complex_mul(value, complex_of(turn.cos, turn.sin));
}

// The exact flow of the potential and the interaction, which leaves the density as it is.
PORTABLE void condensate_kick(const WaveTurning *args, uint32_t index) {
    const WaveField *field = &args->field;
    const uint32_t cell = field->first + index;
    Complex psi = field->psi.at[cell];
    if (args->norm.at) {
        // The norm is within rounding of 1, so one of Newton's steps gives its inverse root.
        const double scale = 1.5 - 0.5 * args->norm.at[0];
        psi = complex_of((float)(psi.re * scale), (float)(psi.im * scale));
    }
    const double energy = field->potential.at[cell] + field->interaction * complex_dot(psi, psi);
    watch_f64(&args->watch, energy);
    field->psi.at[cell] = phase_turned(psi, energy * args->turns);
}

// The exact flow of the kinetic energy, on the transform. It sums the norm that psi will have.
PORTABLE void condensate_drift(const WaveTurning *args, uint32_t index) {
    const WaveField *field = &args->field;
    const uint32_t item = field->first + index;
    const float scale = 1 / (float)field->grid.cell_count;
    double norm = 0;
    FOR_CELLS_OF_ITEM(cell, &field->grid, item) {
        const Complex value = phase_turned(complex_scale(field->psi.at[cell], scale),
                                           kinetic_energy(&field->grid, cell) * args->turns);
        field->psi.at[cell] = value;
        norm += complex_dot(value, value);
    }
    field_put_term(field, 0, item, norm * field->grid.cell_count);
}

// ---- Measuring.

typedef struct WaveFiltering {
    WaveField field;
    DeviceComplex values; // a transform
    double shift;         // 0 to apply the kinetic energy T, or else (T + shift)^-1 x shift
} WaveFiltering;

PORTABLE void condensate_filter(const WaveFiltering *args, uint32_t index) {
    const WaveGrid *grid = &args->field.grid;
    const uint32_t cell = args->field.first + index;
    const float kinetic = (float)kinetic_energy(grid, cell), shift = (float)args->shift;
    const float gain = shift > 0 ? shift / (kinetic + shift) : kinetic;
    args->values.at[cell] = complex_scale(args->values.at[cell], gain / (float)grid->cell_count);
}

enum { SUM_NORM, SUM_KINETIC, SUM_POTENTIAL, SUM_SQUARED_DENSITY, ENERGY_SUMS };

typedef struct WaveMeasuring {
    WaveField field;
    DeviceComplex kinetic; // T psi; or NULL
} WaveMeasuring;

PORTABLE void condensate_measure(const WaveMeasuring *args, uint32_t index) {
    const WaveField *field = &args->field;
    const uint32_t item = field->first + index;
    double sums[ENERGY_SUMS] = {0};
    FOR_CELLS_OF_ITEM(cell, &field->grid, item) {
        const Complex psi = field->psi.at[cell];
        const double density = complex_dot(psi, psi);
        sums[SUM_NORM] += density;
        sums[SUM_KINETIC] += args->kinetic.at ? complex_dot(psi, args->kinetic.at[cell]) : 0;
        sums[SUM_POTENTIAL] += density * field->potential.at[cell];
        sums[SUM_SQUARED_DENSITY] += density * density;
    }
    for (uint32_t sum = 0; sum < ENERGY_SUMS; sum++) {
        field_put_term(field, sum, item, sums[sum]);
    }
}

typedef struct WaveMixing {
    WaveField field;
    double own, other;    // psi becomes own x psi + other x values
    DeviceComplex values; // or NULL
} WaveMixing;

PORTABLE void condensate_mix(const WaveMixing *args, uint32_t index) {
    const uint32_t cell = args->field.first + index;
    const Complex psi = args->field.psi.at[cell], other = args->values.at ? args->values.at[cell] : psi;
    args->field.psi.at[cell] = complex_of((float)(args->own * psi.re + args->other * other.re),
                                          (float)(args->own * psi.im + args->other * other.im));
}

typedef struct DensityTaking {
    WaveField field;
    DeviceF32 density;
} DensityTaking;

PORTABLE void condensate_density(const DensityTaking *args, uint32_t index) {
    const Complex psi = args->field.psi.at[args->field.first + index];
    args->density.at[args->field.first + index] = (float)complex_dot(psi, psi);
}

typedef struct WaveSurveying {
    WaveField field;
    DeviceU64 extremes; // keys of the least potential and of minus the greatest density; they start as ones
} WaveSurveying;

PORTABLE void condensate_survey(const WaveSurveying *args, uint32_t index) {
    const WaveField *field = &args->field;
    double lowest = INFINITY, densest = 0;
    FOR_CELLS_OF_ITEM(cell, &field->grid, field->first + index) {
        lowest = min_f64(lowest, field->potential.at[cell]);
        densest = max_f64(densest, complex_dot(field->psi.at[cell], field->psi.at[cell]));
    }
    atomic_min_u64(&args->extremes.at[0], key_of_double(lowest));
    atomic_min_u64(&args->extremes.at[1], key_of_double(-densest));
}
