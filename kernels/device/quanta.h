// For loops that keep the work meter's atomic outside them, since nvcc lets the lanes of a warp drift apart
// in a loop that has one:
//
//     do {
//         for (; goes_on && steps < WORK_QUANTUM; steps++) { ... }
//     } while (work_renew(meter, &steps));
#pragma once

#include "kernels/device/work.h"

// True if the quantum was used up and another may start. After giving up, `steps` stays at WORK_QUANTUM.
PORTABLE bool work_renew(const WorkMeter *meter, uint32_t *steps) {
    if (*steps < WORK_QUANTUM || !work_charge(meter)) {
        return false;
    }
    *steps = 0;
    return true;
}
