#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/light/emitters.h"
#include "kernels/render/light/panorama.h"

KERNEL(find_largest_weight, Rounding)
KERNEL(round_weights, Rounding)

KERNEL(read_panorama, PanoramaMaking)
KERNEL(weigh_panorama, PanoramaMaking)
KERNEL(resize_panorama, PanoramaMaking)
KERNEL(blur_panorama, PanoramaMaking)

KERNEL(weigh_emitters, EmitterWeighing)
