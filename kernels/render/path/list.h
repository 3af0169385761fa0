#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/path/denoise.h"
#include "kernels/render/path/shade.h"
#include "kernels/render/path/trace.h"

KERNEL(start_paths, PathShading)
TUNED_KERNEL(trace_paths, PathTracing)
KERNEL(trace_cut_paths, PathTracing)
KERNEL(shade_paths, PathShading)
KERNEL(sum_paths, PathSumming)

KERNEL(split_layers, Denoising)
KERNEL(filter_layer, Denoising)
KERNEL(join_layers, Denoising)
