// The kernels of the search for a ground state; see ground.c. H is the Hamiltonian with the present density.
#pragma once

#include "kernels/simulate/condensate/field.h"

typedef struct Descending {
    WaveField field;
    DeviceComplex work, direction;
    DeviceComplex residual, old_residual; // (H - mu) psi / shift
    double floor;                         // the least potential
    double chemical_potential;            // mu
    double shift;                         // the state's typical energy, for the preconditioner
    double kept, along_psi;               // the new direction is kept x the old - work - along_psi x psi
} Descending;

// A start that is positive, that is high where the potential is low, and that is not uniform even if the
// potential is.
PORTABLE void condensate_guess(const Descending *args, uint32_t index) {
    const WaveField *field = &args->field;
    const uint32_t cell = field->first + index;
    const WaveIndex place = wave_index(&field->grid, cell);
    double value = args->shift / (args->shift + (field->potential.at[cell] - args->floor));
    for (int axis = 0; axis < 3; axis++) {
        const double share = (double)place.along[axis] / field->grid.shape[axis];
        value *= 1 + share * (1 - share);
    }
    field->psi.at[cell] = complex_of((float)value, 0);
}

// V + g |psi|^2 - mu.
PORTABLE double local_excess(const Descending *args, uint32_t cell, double density) {
    return args->field.potential.at[cell] + args->field.interaction * density - args->chemical_potential;
}

// The factor on each side of the preconditioner's filter.
PORTABLE float local_weight(const Descending *args, uint32_t cell, double density) {
    const double stiffness =
        args->field.potential.at[cell] - args->floor + fabs(args->field.interaction) * density;
    return sqrtf(1 / (float)(1 + stiffness / args->shift));
}

// `work` holds T psi, and becomes the weighted residual.
PORTABLE void condensate_residual(const Descending *args, uint32_t index) {
    const uint32_t cell = args->field.first + index;
    const Complex psi = args->field.psi.at[cell], kinetic = args->work.at[cell];
    const double density = complex_dot(psi, psi), excess = local_excess(args, cell, density),
                 scale = 1 / args->shift;
    const Complex residual = complex_of((float)((kinetic.re + excess * psi.re) * scale),
                                        (float)((kinetic.im + excess * psi.im) * scale));
    args->residual.at[cell] = residual;
    args->work.at[cell] = complex_scale(residual, local_weight(args, cell, density));
}

// Products with z, the preconditioned residual, and with p, the old direction.
enum { RESIDUAL_Z, OLD_RESIDUAL_Z, PSI_Z, PSI_P, DIRECTION_SUMS };

// `work` has been filtered, and becomes z.
PORTABLE void condensate_compare(const Descending *args, uint32_t index) {
    const WaveField *field = &args->field;
    const uint32_t item = field->first + index;
    double sums[DIRECTION_SUMS] = {0};
    FOR_CELLS_OF_ITEM(cell, &field->grid, item) {
        const Complex psi = field->psi.at[cell];
        const Complex z = complex_scale(args->work.at[cell], local_weight(args, cell, complex_dot(psi, psi)));
        sums[RESIDUAL_Z] += complex_dot(args->residual.at[cell], z);
        sums[OLD_RESIDUAL_Z] += complex_dot(args->old_residual.at[cell], z);
        sums[PSI_Z] += complex_dot(psi, z);
        sums[PSI_P] += complex_dot(psi, args->direction.at[cell]);
        args->work.at[cell] = z;
    }
    for (uint32_t sum = 0; sum < DIRECTION_SUMS; sum++) {
        field_put_term(field, sum, item, sums[sum]);
    }
}

// The new direction, in `work` too.
PORTABLE void condensate_direct(const Descending *args, uint32_t index) {
    const uint32_t cell = args->field.first + index;
    const Complex sum =
        complex_sub(complex_scale(args->direction.at[cell], (float)args->kept), args->work.at[cell]);
    args->work.at[cell] = args->direction.at[cell] =
        complex_add_scaled(sum, args->field.psi.at[cell], (float)-args->along_psi);
}

// What the energy of psi + t p depends on. Its density is d + t u + t^2 w.
enum { LINE_SLOPE, LINE_CURVE, LINE_W, LINE_DU, LINE_DW, LINE_UU, LINE_UW, LINE_WW, LINE_SUMS };

// `work` holds T p.
PORTABLE void condensate_probe(const Descending *args, uint32_t index) {
    const WaveField *field = &args->field;
    const uint32_t item = field->first + index;
    double sums[LINE_SUMS] = {0};
    FOR_CELLS_OF_ITEM(cell, &field->grid, item) {
        const Complex psi = field->psi.at[cell], p = args->direction.at[cell];
        const double d = complex_dot(psi, psi), u = 2 * complex_dot(psi, p), w = complex_dot(p, p);
        sums[LINE_SLOPE] += complex_dot(args->residual.at[cell], p) * args->shift;
        sums[LINE_CURVE] += complex_dot(p, args->work.at[cell]) + local_excess(args, cell, d) * w;
        sums[LINE_W] += w;
        sums[LINE_DU] += d * u;
        sums[LINE_DW] += d * w;
        sums[LINE_UU] += u * u;
        sums[LINE_UW] += u * w;
        sums[LINE_WW] += w * w;
    }
    for (uint32_t sum = 0; sum < LINE_SUMS; sum++) {
        field_put_term(field, sum, item, sums[sum]);
    }
}
