// A point cloud made on the device from arrays.
#pragma once

#include "kernels/arrays/device_array.h"
#include "kernels/geometry/device_mesh.h"

BEGIN_C

// `points` is N x 3 and finite, with N above 0. `colors` is N x 3 or N x 4 in sRGB, or not given: from 0 to 1
// if they are floats, to 65535 if uint16, and else to 255. Fills `host`, whose arrays stay NULL, and gives
// `cloud` its own in `arena`. It waits for the stream.
void cloud_read_arrays(Stream *stream, Arena *arena, const DeviceArray *points, const DeviceArray *colors,
                       Mesh *host, DeviceMesh *cloud);

END_C
