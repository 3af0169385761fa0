#pragma once

#include "kernels/device/kernel.h"
#include "kernels/simulate/glow_kernels.h"
#include "kernels/simulate/sheet_kernels.h"
#include "kernels/simulate/smoke_kernels.h"
#include "kernels/simulate/spread_kernels.h"
#include "kernels/simulate/sum_kernels.h"

KERNEL(sum_terms, Summing)
KERNEL(pick_points, Picking)
KERNEL(join_sheet, SheetJoining)
KERNEL(glow_add, Glowing)
KERNEL(glow_develop, Glowing)
KERNEL(smoke_add, Puffing)
KERNEL(smoke_settle, Puffing)
