#pragma once

#include "kernels/device/kernel.h"
#include "kernels/simulate/particles/lives.h"
#include "kernels/simulate/particles/moving.h"

KERNEL(particles_take, ParticleTaking)
KERNEL(particles_emit, ParticleEmitting)
KERNEL(particles_fly, ParticleMoving)
KERNEL(particles_lift, ParticleMoving)
KERNEL(particles_bounce, ParticleMoving)
KERNEL(particles_mark, ParticleSifting)
KERNEL(particles_keep, ParticleSifting)
