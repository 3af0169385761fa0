// A job's camera: the request's, else its scene's, else the default, fitted to what is on its top level.
#pragma once

#include "kernels/render/reach.h"
#include "kernels/render/volume/volume.h"
#include "server/jobs/job.h"

// Give camera_resolve its shot and its reach.
typedef struct Framing {
    Shot shot;
    Reach reach;
    const Volume *volume; // set beforehand, if the camera must hold one too
} Framing;

// In decode: camera_check, and whether the lens suits a picture of this size.
bool job_check_camera(const Job *job, const CameraSpec *requested, uint32_t width, uint32_t height,
                      Error *error);

// `requested` has passed that. It may wait for the stream.
bool job_frame(Job *job, Stream *stream, const TopLevel *top_level, const CameraSpec *requested,
               uint32_t width, uint32_t height, bool turning, Framing *framing, Error *error);

// The same in three stages, for a camera that must hold several top levels. `bounds` is around them all.
bool framing_start(Framing *framing, const Job *job, DBox bounds, const CameraSpec *requested, uint32_t width,
                   uint32_t height, bool turning, Error *error);
bool framing_include(Framing *framing, Job *job, Stream *stream, const TopLevel *top_level, Error *error);
bool framing_finish(const Framing *framing, Error *error);
