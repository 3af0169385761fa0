// Kernels that misbehave in earnest.
#pragma once

#include <time.h>

#include "kernels/device/memory.h"

typedef struct Dawdling {
    uint64_t nanoseconds;
} Dawdling;

PORTABLE void dawdle(const Dawdling *args, uint32_t index) {
    (void)index;
#ifdef __CUDA_ARCH__
    uint64_t start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (now - start < args->nanoseconds);
#else
    const struct timespec pause = {(time_t)(args->nanoseconds / 1000000000),
                                   (long)(args->nanoseconds % 1000000000)};
    nanosleep(&pause, NULL);
#endif
}

typedef struct Straying {
    DeviceU32 nowhere;
} Straying;

// A sticky error on a GPU. The CPU's stand-in (device.c) never runs it.
PORTABLE void write_astray(const Straying *args, uint32_t index) {
    args->nowhere.at[index] = index;
}
