// Waking a thread that sleeps takes some tens of microseconds, which is most of a small job. So where cores
// are plenty, a thread that expects something very soon looks for it without sleeping.
#pragma once

#include <stdbool.h>

enum { FEWEST_CORES_TO_SPIN = 8 };

static inline void spin_once(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}
