// The pictures of one request, as a list of views. Each has a camera and a top level.
//
// The frames of an animation each have a top level of their own, which is built when its turn comes. The
// camera must hold them all, so they are gone through twice beforehand: for the box around them, whose centre
// the camera looks at, and then for how far they reach as it sees them. Cameras that the request lists are
// each fitted on their own, before anything is drawn.
#pragma once

#include "server/jobs/camera.h"
#include "server/jobs/render/params.h"

typedef struct Views {
    uint32_t count;
    bool has_axis; // columns have one for the views, even if there is only one
    bool turns;
    Camera *cameras; // if the request lists them; or NULL
    uint32_t fitted; // of those
    double duration; // of the animation that they play; or 0
    double fps;
    TopLevel top_level;
    Framing framing;   // of the first camera
    uint32_t surveyed; // frames, counted once for each time through
    DBox bounds;       // of those
} Views;

// The checks of views_plan that need no mesh.
bool views_check(const Job *job, const RenderParams *params, Error *error);

// In decode. Adds its needs to job->device_estimate.
bool views_plan(Views *views, Job *job, const RenderParams *params, Error *error);

// In the first steps, until it is done: places the geometry and fits the camera to it.
Step views_open(Views *views, Job *job, Stream *stream, const RenderParams *params, Error *error);

// If they play an animation, first in a step: poses the geometry for a view, as job_pose does.
bool views_pose(Views *views, Job *job, Stream *stream, uint32_t view, Error *error);

// The same without building a top level.
bool views_pose_meshes(const Views *views, Job *job, Stream *stream, uint32_t view, Error *error);

Camera views_camera(const Views *views, uint32_t view);

// The view that follows. Frames loop, and the last of a list of cameras is followed by itself.
uint32_t views_next(const Views *views, uint32_t view);

typedef enum CameraMatrix { MATRIX_POSE, MATRIX_INTRINSICS, MATRIX_COUNT } CameraMatrix;
extern const char *const CAMERA_MATRIX_NAMES[MATRIX_COUNT];

typedef struct MatrixRoom {
    double pose[4][4];
    float intrinsics[3][3];
} MatrixRoom;

// One of a view's matrices, with its values in `room`.
Array views_matrix(const Views *views, uint32_t view, CameraMatrix matrix, MatrixRoom *room);
