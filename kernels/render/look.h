// What drawing a mesh takes besides its tree. Each builder puts what lasts in `arena`, and takes passing host
// memory from `pool`.
#pragma once

#include "kernels/geometry/device_mesh.h"
#include "kernels/render/paint.h"

typedef struct Look {
    DeviceU32 corners; // see corners.h; NULL unless the style needs them
    Paint paint;
} Look;

DEVICE_POINTER(DeviceLooks, Look);

BEGIN_C

bool corners_build(Stream *stream, Arena *arena, const DeviceMesh *source, DeviceU32 *corners, Error *error);

bool mesh_has_paint(const Mesh *mesh);
bool paint_build(Stream *stream, Arena *arena, Pool *pool, const Asset *asset, Paint *paint, Error *error);

END_C
