// Users' rays and points on their way to a device.
#pragma once

#include "kernels/arrays/device_array.h"
#include "kernels/rays/source.h"

// Rows `first` to `first + count` of a two-dimensional array of float32 or float64, on the device.
Rows rows_of(Stream *stream, const DeviceArray *array, size_t first, uint32_t count);

// An order in which neighbours come together, in scratch memory; NULL if they are too few for that to pay.
DeviceU32 rows_order(Stream *stream, const TopLevel *top_level, Rows points, uint32_t count);
