#pragma once

#include "kernels/device/kernel.h"
#include "kernels/histogram/tally.h"

KERNEL(find_extremes, ExtremeSearch)
TUNED_KERNEL(tally_slots, Tallying)
TUNED_KERNEL(tally_bytes, Tallying)
