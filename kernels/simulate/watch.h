// How kernels report the first step at which a simulation's state was no longer finite.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/device/memory.h"

#define STILL_FINITE UINT64_MAX

typedef struct Watch {
    DeviceU64 first_infinite; // starts as STILL_FINITE
    uint64_t step;            // the one that is being taken, from 1
} Watch;

// `size` is a value of the new state, or a sum of their magnitudes.
PORTABLE void watch_f32(const Watch *watch, float size) {
    if (!(fabsf(size) < INFINITY)) {
        atomic_min_u64(watch->first_infinite.at, watch->step);
    }
}

PORTABLE void watch_f64(const Watch *watch, double size) {
    watch_f32(watch, fabs(size) < INFINITY ? 0 : INFINITY);
}
