#pragma once

#include "kernels/device/kernel.h"
#include "kernels/filters/bilateral.h"
#include "kernels/filters/gaussian.h"
#include "kernels/filters/levels.h"
#include "kernels/filters/median.h"
#include "kernels/filters/sobel.h"

KERNEL(blur_axis, AxisBlur)
KERNEL(sobel_image, Sobel)
KERNEL(sobel_volume, Sobel)
KERNEL(pad_band, Windows)
TUNED_KERNEL(bilateral_pixels, Windows)
TUNED_KERNEL(bilateral_planes, Windows)
TUNED_KERNEL(median_planes, Windows)
KERNEL(pack_levels, Levels)
