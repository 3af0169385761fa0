// The work budget, which ends a degenerate input in an error rather than in a hung device.
//
// A kernel counts the candidates that one item looks at. Each whole quantum is charged to a counter that the
// stream's kernels share, so ordinary items, which never reach a quantum, cost nothing. Once the counter is
// past the limit, items give up at their next quantum and stream_check_work reports it.
//
// The meter is also how a running kernel learns of a stop (kernels/base/stop.h). The flag is in host memory,
// which is slow for a GPU to read, so only one charge in many looks, and it tells the others by the counter.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/device/memory.h"

enum { WORK_QUANTUM = 1024, WORK_BETWEEN_LOOKS = 32 * WORK_QUANTUM };

// Past every limit.
#define WORK_STOPPED (1ULL << 62)

typedef struct WorkMeter {
    DeviceU64 spent;
    uint64_t limit;
    const uint32_t *stop_asked;
} WorkMeter;

// Charges a whole quantum. False means give up.
PORTABLE bool work_charge(const WorkMeter *meter) {
    const uint64_t spent = atomic_add_u64(meter->spent.at, WORK_QUANTUM) + WORK_QUANTUM;
    if (spent % WORK_BETWEEN_LOOKS == 0 && atomic_load_u32(meter->stop_asked)) {
        atomic_or_u64(meter->spent.at, WORK_STOPPED);
    }
    return spent <= meter->limit;
}

// Counts one candidate in the item's own `steps`, which start at 0. False means give up, and every later
// call says so too, so that nested loops all end.
PORTABLE bool work_step(const WorkMeter *meter, uint32_t *steps) {
    *steps += 1;
    if (*steps % WORK_QUANTUM != 0 || work_charge(meter)) {
        return true;
    }
    *steps -= 1;
    return false;
}
