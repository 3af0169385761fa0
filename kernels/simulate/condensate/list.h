#pragma once

#include "kernels/device/kernel.h"
#include "kernels/simulate/condensate/descent.h"
#include "kernels/simulate/condensate/painting.h"

KERNEL(condensate_sample, PotentialSampling)
KERNEL(condensate_imprint, Imprinting)
KERNEL(condensate_kick, WaveTurning)
KERNEL(condensate_drift, WaveTurning)
KERNEL(condensate_filter, WaveFiltering)
KERNEL(condensate_measure, WaveMeasuring)
KERNEL(condensate_mix, WaveMixing)
KERNEL(condensate_density, DensityTaking)
KERNEL(condensate_survey, WaveSurveying)
KERNEL(condensate_guess, Descending)
KERNEL(condensate_residual, Descending)
KERNEL(condensate_compare, Descending)
KERNEL(condensate_direct, Descending)
KERNEL(condensate_probe, Descending)
KERNEL(condensate_paint, WavePainting)
KERNEL(condensate_mark, VortexMarking)
