// The work budget, which ends a degenerate input in an error rather than in a hung device.
//
// A kernel counts the candidates that one item looks at. Each whole quantum is charged to a counter that the
// stream's kernels share, so ordinary items, which never reach a quantum, cost nothing. Once the counter is
// past the limit, items give up at their next quantum and stream_check_work reports it.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/device/memory.h"

enum { WORK_QUANTUM = 1024 };

typedef struct WorkMeter {
    DeviceU64 spent;
    uint64_t limit;
} WorkMeter;

// Charges a whole quantum. False means give up.
PORTABLE bool work_charge(const WorkMeter *meter) {
    return atomic_add_u64(meter->spent.at, WORK_QUANTUM) + WORK_QUANTUM <= meter->limit;
}

// Counts one candidate in the item's own `steps`, which start at 0. False means give up.
PORTABLE bool work_step(const WorkMeter *meter, uint32_t *steps) {
    *steps += 1;
    return *steps % WORK_QUANTUM != 0 || work_charge(meter);
}
