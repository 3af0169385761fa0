// A job's camera: the request's, else its scene's, else the default, fitted to what is on its stage.
#pragma once

#include "kernels/bvh/stage.h"
#include "kernels/geometry/camera.h"
#include "server/jobs/job.h"

// Give camera_resolve its shot and its reach.
typedef struct Framing {
    Shot shot;
    Reach reach;
} Framing;

// `requested` has passed camera_check. It may wait for the stream.
bool job_frame(Job *job, Stream *stream, const Stage *stage, const CameraSpec *requested, uint32_t width,
               uint32_t height, bool turning, Framing *framing, Error *error);

// In stage space, for rays that keep the stage's detail from any distance.
View stage_view(const Stage *stage, const Camera *camera);
