#pragma once

#include "kernels/device/kernel.h"
#include "kernels/solids/closed/shell_kernels.h"

KERNEL(shells_seal, Sealing)
KERNEL(shells_start, Closing)
KERNEL(shells_join, Closing)
KERNEL(shells_tally, Closing)
KERNEL(shells_total, Closing)
KERNEL(shells_mark, Closing)
