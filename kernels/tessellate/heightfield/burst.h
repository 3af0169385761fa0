// Many rounds of refinement in one launch. While a mesh is small, a GPU spends an ordinary round waiting for
// launches and for single threads' tours, so burst.cu gives each cavity a warp and keeps the rounds on the
// device.
#pragma once

#include "kernels/tessellate/heightfield/insert_kernels.h"

// After those of a contest. In a burst, all tallies run on from round to round.
enum { TALLY_ROUNDS = TALLIES, BURST_TALLIES };

typedef struct Burst {
    Scan scan; // of the faces so far. `chosen` and `first_patches` are room for a round's fans
    uint32_t face_capacity;
    uint32_t most_rounds, most_patches; // no round begins once either is reached
    DeviceU64 claims, tallies;          // they start at 0
} Burst;

// For one index. A burst may stop before any round, and leave the rest to ordinary ones, which give the same
// faces. A CPU gains nothing by it, so there it stops before the first.
PORTABLE void heightfield_burst(const Burst *burst, uint32_t index) {
    (void)burst, (void)index;
}
