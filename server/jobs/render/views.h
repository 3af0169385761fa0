// The pictures of one request, as a list of views. Each has a camera and a top level.
//
// The frames of an animation each have a top level of their own, which is built when its turn comes. The
// camera must hold them all, so they are gone through twice beforehand: for the box around them, whose centre
// the camera looks at, and then for how far they reach as it sees them.
#pragma once

#include "server/jobs/camera.h"
#include "server/jobs/render/params.h"

typedef struct Views {
    uint32_t count;
    bool turns;
    double duration; // of the animation that they play; or 0
    double fps;
    TopLevel top_level;
    Framing framing;
    uint32_t surveyed; // frames, counted once for each time through
    DBox bounds;       // of those
} Views;

// In decode. Adds its needs to job->device_estimate.
bool views_plan(Views *views, Job *job, const RenderParams *params, Error *error);

// In the first steps, until it is done: places the geometry and fits the camera to it.
Step views_open(Views *views, Job *job, Stream *stream, const RenderParams *params, Error *error);

// If they play an animation, first in a step: poses the geometry for a view, as job_pose does.
bool views_pose(Views *views, Job *job, Stream *stream, uint32_t view, Error *error);

Camera views_camera(const Views *views, uint32_t view);
