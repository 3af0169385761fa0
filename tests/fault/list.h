#pragma once

#include "kernels/device/kernel.h"
#include "tests/fault/kernels.h"

KERNEL(dawdle, Dawdling)
KERNEL(write_astray, Straying)
