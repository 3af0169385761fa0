// The parameters of a render, and what they ask of the renderer.
#pragma once

#include "kernels/render/renderer.h"
#include "server/jobs/picture.h"

typedef struct RenderParams {
    CameraSpec camera;
    int64_t width, height, samples, frames;
    Shading shading;
    Color background;
    Edges edges;
    uint32_t passes;
    double exposure;
    Tone tone;
    double depth_scale, fps;
    Compression compression;
} RenderParams;

extern const Param RENDER_PARAMS[];

// Checks them against the job's limits and each other.
bool render_params_settle(const RenderParams *params, const Job *job, RenderSpec *spec, Error *error);
