#pragma once

#include "kernels/device/fft/stages.h"
#include "kernels/device/kernel.h"

KERNEL(fft_twiddle, FftPass)
KERNEL(fft_stage, FftPass)
TUNED_KERNEL(fft_lines, FftPass)
