// The Gross-Pitaevskii equation on a periodic grid, by Strang's splitting with Fourier transforms, as in Bao,
// Jaksch and Markowich, "Numerical solution of the Gross-Pitaevskii equation for Bose-Einstein condensation"
// (2003). What takes a Pace is a sequence of passes, and its results are there once the pace has got past it.
#pragma once

#include "kernels/simulate/condensate/painting.h"
#include "kernels/simulate/pace.h"

enum { CONDENSATE_MOST_SUMS = 8 };

typedef struct Condensate {
    WaveField field;
    Fft fft;
    DeviceComplex work;
    DeviceF64 norm;
    DeviceU64 first_bad; // see PotentialSampling

    double energies[ENERGY_SUMS];          // from condensate_take_measures
    double lowest_potential, peak_density; // from condensate_find_extremes
} Condensate;

// `domain` is the low corner and then the high one.
void condensate_plan(Condensate *self, uint32_t rank, const uint32_t *shape, const double *domain,
                     double interaction);
size_t condensate_estimate(const Condensate *self);

// k^2 / 2 of the shortest wave on the grid.
double condensate_top_energy(const Condensate *self);

// The longest step that is stable, after condensate_find_extremes.
double condensate_step_limit(const Condensate *self);

void condensate_allocate(Condensate *self, Stream *stream, Arena *arena);

void condensate_set_potential(const Condensate *self, Stream *stream, Pace *pace, const Formula *formula,
                              double time);

// Of any psi but 0. Without `with_kinetic` that energy is left at 0; with it, `work` is left as T psi.
void condensate_take_measures(Condensate *self, Stream *stream, Pace *pace, bool with_kinetic);

// By the measures, for psi scaled to norm 1.
double condensate_energy(const Condensate *self);
double condensate_chemical_potential(const Condensate *self);

// Scales psi to norm 1 unless only rounding keeps it from that, or it is 0.
void condensate_normalise(Condensate *self, Stream *stream, Pace *pace);

void condensate_find_extremes(Condensate *self, Stream *stream, Pace *pace);

// Puts the presets' solitons or vortices into a ground state.
void condensate_add_defects(Condensate *self, Stream *stream, Pace *pace);

void condensate_advance(const Condensate *self, Stream *stream, Pace *pace, double dt, Watch watch);

// It takes the place of `work`.
DeviceF32 condensate_take_density(const Condensate *self, Stream *stream, Pace *pace);

// Likewise, in three dimensions: from 0 to 1 for the densities from `low` to `high`, and above 1 along
// vortices.
DeviceF32 condensate_mark_vortices(const Condensate *self, Stream *stream, Pace *pace, double low,
                                   double high);

// The painting's `field` is filled in here.
void condensate_draw(const Condensate *self, Stream *stream, Pace *pace, WavePainting painting);

// ---- For ground.c. The kernels' arguments begin with the field.

void condensate_each_cell(Stream *stream, Pace *pace, const Kernel *kernel, WaveField *args);
void condensate_sum(Stream *stream, Pace *pace, const Kernel *kernel, WaveField *args, uint32_t count,
                    double *sums);

// See WaveFiltering.
void condensate_filter_work(const Condensate *self, Stream *stream, Pace *pace, double shift);
