#include "kernels/base/stop.h"

__thread const Stop *stop_heeded;

void stop_ask(Stop *stop, const Error *why) {
    stop->why = *why;
    __atomic_store_n(&stop->asked, 1, __ATOMIC_RELEASE);
}

void stop_reset(Stop *stop) {
    __atomic_store_n(&stop->asked, 0, __ATOMIC_RELAXED);
}
