// The `camera` parameter: {PARAM(Kind, camera, OBJECT), .members = CAMERA_PARAMS}, read into a CameraSpec.
#pragma once

#include "kernels/geometry/camera.h"
#include "protocol/parameters/params.h"

extern const Param CAMERA_PARAMS[];

typedef struct CameraList {
    size_t count; // 0 if it was not given
    const CameraSpec *specs;
} CameraList;

extern const ParamCustom CAMERAS_PARAM;

// How many cameras a spec's stacks stand for, or 0 if it has none; and one of those. Two stacks must be of
// one size.
size_t camera_stack_count(const CameraSpec *spec);
CameraSpec camera_of_stack(const CameraSpec *spec, size_t index);

// ERROR_INVALID, naming the fields, if they contradict each other or have a stack. Call it on every spec that
// was read.
bool camera_check(const CameraSpec *spec, Error *error);
