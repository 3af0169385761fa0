// The pictures of a simulation. Each frame is a render job of its own, whose memory goes when the next
// begins, so a film takes no more than one picture does. The camera is fitted to the same box in every frame,
// and each render is told where it stands.
#pragma once

#include "kernels/simulate/pace.h"
#include "server/jobs/camera.h"
#include "server/jobs/render/params.h"

// What all the frames share.
typedef struct Camerawork {
    const RenderParams *params;
    RenderSpec spec;
    Pass pass;
    Picture *picture;
    DBox bounds; // of what the camera must hold
    Framing framing;
} Camerawork;

// A kind's `draw` either paints `pixels` itself, or says what to render besides the job's geometry: it sets
// `mesh`, or parameters such as `points`.
typedef struct Frame {
    Arena arena; // these two last as long as the frame
    Pool pool;
    const RenderSpec *spec;
    Camera camera;
    DBox bounds; // that the camera holds

    RenderParams params; // a copy of the request's
    DeviceMesh mesh;     // `host` is `asset.mesh`, which needs no bounds
    Asset asset;
    DeviceMesh scenery; // likewise, for a matte grey mesh that the request's `material` leaves alone
    Asset scenery_asset;
    Color point_color;   // of `params.points`, or zeros
    DeviceColors pixels; // width x height

    Job render;
    bool rendered;
} Frame;

// In decode. It adds its needs to job->device_estimate.
bool camerawork_plan(Camerawork *camerawork, Job *job, const RenderParams *params, Error *error);

// Before the first frame.
void camerawork_include(Camerawork *camerawork, DBox bounds);

// Whether the camera is the same whatever it has to hold.
bool camera_is_fixed(const CameraSpec *spec);

// In decode, for a kind that paints its pixels: refuses the passes and backgrounds that need a render. `what`
// names the picture.
bool camerawork_check_painted(const Camerawork *camerawork, const char *what, Error *error);

// Frees the frame before it, which the stream has finished with.
bool frame_open(Frame *frame, Job *job, Camerawork *camerawork, uint32_t number, Error *error);

// Renders the frame unless it was painted, and adds it to the picture. Call it until the pace is not paused.
bool frame_develop(Frame *frame, Job *job, const Camerawork *camerawork, Stream *stream, Pace *pace,
                   Error *error);

void frame_clear(Frame *frame);
