// The pictures of one request, as a list of views. Each has a camera and a top level.
#pragma once

#include "server/jobs/camera.h"
#include "server/jobs/render/params.h"

typedef struct Views {
    uint32_t count;
    TopLevel top_level;
    Framing framing;
} Views;

// In decode. Adds its needs to job->device_estimate.
bool views_plan(Views *views, Job *job, const RenderParams *params, Error *error);

// In the first step: places the geometry and fits the camera to it.
bool views_open(Views *views, Job *job, Stream *stream, const RenderParams *params, Error *error);

Camera views_camera(const Views *views, uint32_t view);
