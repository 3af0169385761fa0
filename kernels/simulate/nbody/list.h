#pragma once

#include "kernels/device/kernel.h"
#include "kernels/simulate/nbody/starts.h"

KERNEL(nbody_place, BodyPlacing)
KERNEL(nbody_drift, BodyStepping)
TUNED_KERNEL(nbody_pull_f32, Pulling)
KERNEL(nbody_pull_f64, Pulling)
KERNEL(nbody_kick, BodyStepping)
KERNEL(nbody_energy, BodyStepping)
