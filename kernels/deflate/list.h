#pragma once

#include "kernels/deflate/coding.h"
#include "kernels/deflate/filter.h"
#include "kernels/device/kernel.h"

TUNED_KERNEL(filter_rows, Filtering)
KERNEL(find_echoes, EchoSearch)
KERNEL(count_symbols, Counting)
KERNEL(measure_segments, Coding)
KERNEL(write_segments, Coding)
