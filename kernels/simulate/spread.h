#pragma once

#include "kernels/arrays/device_array.h"

// The box that holds most of the points, judged from a sample: along each axis, the share `strays` of them
// may lie beyond each side. They are N x 3, float32 or float64, and finite. It waits for the stream.
DBox points_spread(Stream *stream, const DeviceArray *points, double strays);
