// The `camera` parameter: {PARAM(Kind, camera, OBJECT), .members = CAMERA_PARAMS}, read into a CameraSpec.
#pragma once

#include "kernels/geometry/camera.h"
#include "protocol/parameters/params.h"

extern const Param CAMERA_PARAMS[];

// ERROR_INVALID, naming the fields, if they contradict each other. Call it on every spec that was read.
bool camera_check(const CameraSpec *spec, Error *error);
