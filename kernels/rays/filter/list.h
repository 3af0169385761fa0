#pragma once

#include "kernels/device/kernel.h"
#include "kernels/rays/filter/filtered.h"

KERNEL(filtered_closest, Casting)
KERNEL(filtered_count, Counting)
KERNEL(filtered_list, Listing)
KERNEL(filtered_sight, FilteredSighting)
